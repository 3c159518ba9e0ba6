package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"farm/farm"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/hook"
	"farm/internal/text"
)

type gateCmd struct {
	Task   string `arg:"" predictor:"task" optional:"" help:"Name of the task."`
	Staged bool   `help:"Judge what is staged, as the pre-commit hook does."`
	Fresh  bool   `help:"With --staged: run every gate, whatever receipts there are."`
	waiting
}

func (*gateCmd) Help() string { return example("farm gate fix-parser", "farm gate --staged") }

func (cmd *gateCmd) Run(c *console, project farm.Project) error {
	if cmd.Staged == (cmd.Task != "") {
		return fault.New("gate takes either a task or --staged").WithHint("see `farm gate --help`")
	}
	if cmd.Staged {
		return cmd.staged(c, project)
	}
	ctx, cancel := cmd.context(c)
	defer cancel()
	run, err := project.Recheck(cmd.Task)
	if err != nil {
		return err
	}
	return c.see(ctx, run)
}

func (cmd *gateCmd) staged(c *console, project farm.Project) error {
	// Gates run in sessions of their own, which a Ctrl-C does not reach.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	shown := c.newProgress()
	verdict, err := project.GateStaged(ctx, cmd.Fresh, shown.report)
	shown.stop()
	if err != nil {
		return err
	}
	for _, g := range verdict.Gates {
		g.Output = text.Clip(g.Output, 5000/len(verdict.Gates))
	}
	if err := show(c, verdict, describeStaged); err != nil {
		return err
	}
	return exitStatus(verdict.Outcome.ExitCode())
}

func describeStaged(v farm.StagedVerdict) string {
	var out strings.Builder
	for _, g := range v.Gates {
		how := seconds(g.Seconds)
		if g.Receipt {
			how = "by a receipt for this tree"
		}
		fmt.Fprintf(&out, "farm: %s: %s (%s)\n", plainList(g.Names), g.State, how)
		if g.State != gate.Green && g.Output != "" {
			out.WriteString(indented(g.Output))
		}
	}
	if v.Outcome != farm.Passed {
		fmt.Fprintf(&out, "farm: what is staged has %s: %s\n", paint(v.Outcome), plain(v.Reason))
	}
	return out.String()
}

type hookCmd struct {
	Action string `arg:"" enum:"install,uninstall" help:"install or uninstall."`
}

func (*hookCmd) Help() string { return example("farm hook install") }

func (cmd *hookCmd) Run(c *console, project farm.Project) error {
	act := hook.Install
	if cmd.Action == "uninstall" {
		act = hook.Uninstall
	}
	change, err := act(project.Root)
	if err != nil {
		return err
	}
	return show(c, change, func(change hook.Change) string {
		switch {
		case change.Installed && change.Earlier != "":
			return table([]string{"installed", change.Hook}, []string{"runs first", change.Earlier})
		case change.Installed:
			return table([]string{"installed", change.Hook})
		case change.Earlier != "":
			return table([]string{"put back the earlier", change.Hook})
		case change.Removed:
			return table([]string{"removed", change.Hook})
		}
		return "there is no hook to remove\n"
	})
}
