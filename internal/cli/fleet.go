package cli

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/text"
	"farm/pairs"
)

type fleetCommands struct {
	Version kong.VersionFlag `help:"Print the version."`
	Worker  fleetWorkerCmd   `cmd:"" help:"Run the tasks of a fleet's queue on this machine, until Ctrl-C."`
}

// FleetMain is Main for farm-fleet.
func FleetMain(args []string, connect farm.Connect) int {
	c := &console{ctx: context.Background(), out: os.Stdout, connect: connect}
	return c.exit(runFleet(c, args))
}

func runFleet(c *console, args []string) error {
	if hidden, ok := hiddenCommand(c, args); ok {
		return hidden(args[1])
	}
	parser, err := kong.New(&fleetCommands{}, kong.Name(farm.FleetProgram), kong.Vars{"version": farm.FleetProgram + " " + version()},
		kong.Description("Lend this machine to the plans that `farm run PLAN --fleet` starts. The settings are [fleet] in "+pairs.UserFile()+"."))
	if err != nil {
		return err
	}
	parsed, err := parse(parser, args)
	if err != nil {
		return err
	}
	return parsed.Run(c)
}

type fleetWorkerCmd struct {
	Jobs int    `short:"j" default:"4" placeholder:"N" help:"How many tasks run at once. Default: 4."`
	Name string `placeholder:"NAME" help:"What verdicts call this machine. Default: its host name."`
}

func (*fleetWorkerCmd) Help() string {
	return "Whoever can submit to the queue can run commands on this machine, as you.\n\n" + example("farm-fleet worker -j 8")
}

func (cmd *fleetWorkerCmd) Run(c *console) error {
	if cmd.Jobs < 1 {
		return fault.New("at least one task must run at a time").WithHint("raise -j")
	}
	settings, err := pairs.LoadFleet()
	if err != nil {
		return err
	}
	queue, err := c.connect(settings)
	if err != nil {
		return err
	}
	defer queue.Close()
	for _, name := range []string{settings.APIKeyEnv, settings.KeyEnv} {
		os.Unsetenv(name) // Or each task's worker could submit to the queue.
	}
	host, _ := os.Hostname() // There is a name to fall back on.
	machine := farm.Machine{Name: cmp.Or(cmd.Name, host, "unnamed"), Slots: cmd.Jobs, Fleet: settings, Say: func(format string, args ...any) {
		log.Print(text.Line(text.Plain(fmt.Sprintf(format, args...)), 500))
	}}
	ctx, stop := signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := machine.Check(ctx); err != nil {
		return err
	}
	return queue.Serve(ctx, machine)
}
