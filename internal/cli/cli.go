// Package cli is farm's command line. A command is its flags, one call, and the
// printing of the result.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/plan"
	"farm/internal/text"
	"farm/internal/worker"
	"farm/mux"
)

type commands struct {
	JSON    bool             `help:"Print one JSON value on stdout, errors included."`
	Dir     string           `short:"C" default:"." placeholder:"DIR" help:"Run as if started in this folder."`
	Version kong.VersionFlag `help:"Print the version."`

	Demo      demoCmd      `cmd:"" group:"Start" help:"Run the whole loop on a scratch project, with a scripted model."`
	Init      initCmd      `cmd:"" group:"Start" help:"Write commented starting configuration."`
	Preflight preflightCmd `cmd:"" group:"Start" help:"Show the mux, the agent CLIs and the pair that a dispatch would use."`

	Brief    briefCmd    `cmd:"" group:"One task" help:"Write a task's brief."`
	Dispatch dispatchCmd `cmd:"" group:"One task" help:"Hand a task to a worker, check its work, and send failures back."`
	Wait     waitCmd     `cmd:"" group:"One task" help:"Wait for a run's verdict."`
	Gate     gateCmd     `cmd:"" group:"One task" help:"Judge a task's tree again, or what is staged."`
	Diff     diffCmd     `cmd:"" group:"One task" help:"Show a run's changes."`
	Undo     undoCmd     `cmd:"" group:"One task" help:"Take a run's changes back."`
	Resume   resumeCmd   `cmd:"" group:"One task" help:"Go on with a run that did not pass."`
	Stop     stopCmd     `cmd:"" group:"One task" help:"End a run and all its processes."`

	Status  statusCmd  `cmd:"" group:"Watch" help:"List the tasks."`
	Peek    peekCmd    `cmd:"" group:"Watch" help:"Show a worker's screen, or the end of its log."`
	Attach  attachCmd  `cmd:"" group:"Watch" help:"Join a worker's terminal."`
	Send    sendCmd    `cmd:"" group:"Watch" help:"Give a running worker a message."`
	Rescue  rescueCmd  `cmd:"" group:"Watch" help:"Answer a prompt at which a worker waits."`
	Handoff handoffCmd `cmd:"" group:"Watch" help:"Write a report from which a new orchestrator can take over."`
	UI      uiCmd      `cmd:"" name:"ui" group:"Watch" help:"Serve a read-only page of the tasks and their work."`

	Plan    runCmd     `cmd:"" name:"run" group:"Many tasks" help:"Run a plan's tasks in parallel, and land those that pass together."`
	Approve approveCmd `cmd:"" group:"Many tasks" help:"Let a held task of a plan start, or list those that wait."`
	Land    landCmd    `cmd:"" group:"Many tasks" help:"Bring work that has passed into the working files, or onto a branch."`
	Clean   cleanCmd   `cmd:"" group:"Many tasks" help:"Free worktrees and old runs."`
	Stats   statsCmd   `cmd:"" group:"Many tasks" help:"Show how each worker has done, and what a pass has cost."`

	Skill      skillCmd      `cmd:"" group:"Connect" help:"Install the page that teaches an orchestrator to use farm."`
	MCP        mcpCmd        `cmd:"" name:"mcp" group:"Connect" help:"Serve farm's commands as MCP tools, on stdin and stdout."`
	Completion completionCmd `cmd:"" group:"Connect" help:"Print the script that completes farm's commands in bash, zsh or fish."`
	Forum      forumCmd      `cmd:"" group:"Connect" help:"Talk with agents in other repositories, through a git remote."`
	Hook       hookCmd       `cmd:"" group:"Connect" help:"Install or remove the pre-commit hook."`
}

// exitUsage is the status of every error: bad flags, brief or configuration.
const exitUsage = 2

// exitStatus ends a command that has printed its result with a status other than 0.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs farm with the given arguments, and returns its exit status.
func Main(args []string) int {
	flags := args
	if end := slices.Index(args, "--"); end >= 0 {
		flags = args[:end]
	}
	// Known before the parse, so that an error in the flags is JSON too.
	return (&console{ctx: context.Background(), out: os.Stdout, json: slices.Contains(flags, "--json")}).main(args)
}

func (c *console) main(args []string) int { return c.exit(run(c, args)) }

// exit reports how a command has ended, and returns its status.
func (c *console) exit(err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err == nil {
		return 0
	}
	c.fail(farm.Explain(err))
	return exitUsage
}

func run(c *console, args []string) error {
	if hidden, ok := hiddenCommand(c, args); ok {
		return hidden(args[1])
	}
	if c.json && c.relay == nil && slices.Contains(args, "--version") {
		return show(c, map[string]string{"version": version()}, nil)
	}
	var all commands
	parser, err := kong.New(&all, kong.Name("farm"), kong.Vars{"version": "farm " + version()},
		kong.Description("Hand a coding task to a cheap worker model, and check its work without asking it."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}), kong.WithHyphenPrefixedParameters(true), onlyCommand(args))
	if err != nil {
		return err
	}
	complete(parser)
	parsed, err := parse(parser, args)
	if err != nil {
		return err
	}
	c.json = all.JSON
	if err := parsed.BindToProvider(func() (farm.Project, error) { return farm.Open(all.Dir) }); err != nil {
		return err
	}
	return parsed.Run(c)
}

// onlyCommand spares kong the reading of all the commands that args do not name,
// which would be a third of the time that farm takes to start.
func onlyCommand(args []string) kong.Option {
	var others []string
	named := false
	for field := range reflect.TypeFor[commands]().Fields() {
		if _, isCommand := field.Tag.Lookup("cmd"); !isCommand {
			continue
		}
		if len(args) > 0 && args[0] != "mcp" && args[0] == cmp.Or(field.Tag.Get("name"), strings.ToLower(field.Name)) { // MCP makes its tools of them all.
			named = true
		} else {
			others = append(others, field.Name)
		}
	}
	if !named {
		return kong.IgnoreFields()
	}
	return kong.IgnoreFields(`^commands\.(` + strings.Join(others, "|") + `)$`)
}

func parse(parser *kong.Kong, args []string) (*kong.Context, error) {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		command := parser.Model.Name
		if failed, ok := errors.AsType[*kong.ParseError](err); ok && failed.Context != nil && failed.Context.Selected() != nil {
			command = failed.Context.Selected().FullPath()
		}
		return nil, fault.New("%s", text.Line(withoutCredentials(err.Error(), args), 500)).WithHint("see `%s --help`", command)
	}
	return parsed, nil
}

// hiddenCommand finds the commands that farm runs of itself. Each takes one
// path, and none pays for building the parser.
func hiddenCommand(c *console, args []string) (func(path string) error, bool) {
	if len(args) != 2 {
		return nil, false
	}
	command, ok := map[string]func(string) error{
		farm.DetachCommand:    farm.Detach,
		farm.SuperviseCommand: func(runDir string) error { return farm.Supervise(runDir, plan.Coordinate, postVerdict, c.connect) },
		farm.WindowCommand:    showWindow,
		mux.ShellCommand:      mux.BecomeShell,
		worker.SignalCommand: func(runDir string) error {
			if err := worker.Signal(runDir, os.Stdin, os.Stdout); err != nil {
				fmt.Fprintln(os.Stderr, "farm:", err)
				return exitStatus(1) // To an agent, a hook's status 2 is a decision.
			}
			return nil
		},
		worker.AgentCommand: func(job string) error {
			ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
			defer stop()
			return worker.RunAgent(ctx, job, os.Stdout)
		},
	}[args[0]]
	return command, ok
}

// version names the release and the commit, as far as Go has recorded them in the build.
func version() string {
	info, _ := debug.ReadBuildInfo() // Every build in module mode has it.
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%s (commit %.12s)", info.Main.Version, setting.Value)
		}
	}
	return info.Main.Version
}
