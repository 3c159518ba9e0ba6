package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"farm/brief"
	"farm/farm"
	"farm/internal/fault"
)

type peekCmd struct {
	Task   string `arg:"" predictor:"task" help:"Name of the task."`
	Lines  int    `short:"n" default:"40" placeholder:"N" help:"How many lines."`
	Follow bool   `short:"f" help:"Go on printing the log until the run ends."`
}

func (*peekCmd) Help() string { return example("farm peek fix-parser -n 20 -f") }

func (cmd *peekCmd) Run(c *console, project farm.Project) error {
	if cmd.Lines < 1 || cmd.Follow && c.json {
		return fault.New("-n must be at least 1, and -f cannot be one JSON value").WithHint("see `farm peek --help`")
	}
	run, err := project.Latest(cmd.Task)
	if err != nil {
		return err
	}
	peek, err := run.Peek(cmd.Lines)
	if err != nil {
		return err
	}
	if err := show(c, peek, func(p farm.Peek) string { return p.Text }); err != nil || !cmd.Follow {
		return err
	}
	return run.FollowLog(context.Background(), peek, func(lines string) bool {
		_, err := os.Stdout.WriteString(lines)
		return err == nil
	})
}

type sendCmd struct {
	Task   string `arg:"" predictor:"task" optional:"" help:"Name of the task. Leave it out with --all."`
	Text   string `arg:"" optional:"" help:"The message. Default: stdin."`
	All    bool   `help:"Send to every running task."`
	DryRun bool   `help:"Only list who would get it."`
}

func (*sendCmd) Help() string {
	return example("farm send fix-parser 'Keep Scan exported.'", "farm send --all --dry-run < note.txt")
}

func (cmd *sendCmd) Run(c *console, project farm.Project) error {
	if cmd.All && cmd.Text != "" || !cmd.All && cmd.Task == "" {
		return fault.New("send takes either a task or --all").WithHint("see `farm send --help`")
	}
	if cmd.All {
		cmd.Task, cmd.Text = "", cmd.Task
	}
	if (cmd.Text == "" || cmd.Text == "-") && c.relay == nil {
		message, err := io.ReadAll(io.LimitReader(os.Stdin, 2*brief.MaxBytes))
		if err != nil {
			return err
		}
		cmd.Text = string(message)
	}
	sent, err := project.Send(cmd.Task, cmd.Text, cmd.DryRun)
	if err != nil {
		return err
	}
	describe := func(sent ...farm.Sent) string {
		var rows [][]string
		for _, one := range sent {
			rows = append(rows, []string{one.Task, cmp.Or(string(one.Delivery), "would get it"), one.Reason})
		}
		return cmp.Or(table(rows...), "no task is running\n")
	}
	if cmd.All {
		err = show(c, map[string][]farm.Sent{"tasks": sent}, func(map[string][]farm.Sent) string { return describe(sent...) })
	} else {
		err = show(c, sent[0], func(one farm.Sent) string { return describe(one) })
	}
	if err == nil && slices.ContainsFunc(sent, func(one farm.Sent) bool { return one.Delivery == farm.Unconfirmed }) {
		return exitStatus(farm.WorkerError.ExitCode())
	}
	return err
}

type rescueCmd struct{ farm.RescueRequest }

func (*rescueCmd) Help() string {
	return example(`farm rescue fix-parser --pattern 'Overwrite.*\?' --reply y --yes`)
}

func (cmd *rescueCmd) Run(c *console, project farm.Project) error {
	rescue, err := project.Rescue(cmd.RescueRequest)
	if err != nil {
		return err
	}
	return show(c, rescue, func(r farm.Rescue) string {
		if r.Sent {
			return fmt.Sprintf("answered %q with %q\n", r.Matched, r.Reply)
		}
		return fmt.Sprintf("would answer %q with %q; --yes does it\n", r.Matched, r.Reply)
	})
}

type handoffCmd struct{}

func (*handoffCmd) Help() string { return example("farm handoff") }

func (*handoffCmd) Run(c *console, project farm.Project) error {
	handoff, err := project.Handoff()
	if err != nil {
		return err
	}
	return show(c, handoff, func(h farm.Handoff) string { return h.Markdown })
}
