package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"farm/farm"
	"farm/internal/text"
)

type briefCmd struct{ farm.BriefRequest }

func (*briefCmd) Help() string {
	return example(`farm brief fix-parser --goal 'Accept CRLF' --allow 'lex/**' --accept 'go test ./lex/'`)
}

func example(commands ...string) string { return "Example:\n\n  " + strings.Join(commands, "\n  ") }

func (cmd *briefCmd) Run(c *console, project farm.Project) error {
	if isTerminal(os.Stdin) {
		cmd.askForMissing()
	}
	written, err := project.WriteBrief(cmd.BriefRequest)
	if err != nil {
		return err
	}
	return show(c, written, func(b farm.BriefSummary) string {
		return fmt.Sprintf("wrote %s\nnext: farm dispatch %s\n", b.Brief, b.Task)
	})
}

func (cmd *briefCmd) askForMissing() {
	answers := bufio.NewScanner(os.Stdin)
	ask := func(question string) string {
		fmt.Fprint(os.Stderr, question)
		answers.Scan()
		return strings.TrimSpace(answers.Text())
	}
	for _, flag := range cmd.Missing() {
		switch flag {
		case "--goal":
			cmd.Goal = ask("Goal: ")
		case "--allow":
			for path := ask("A path that may change: "); path != ""; path = ask("Another path (Enter for none): ") {
				cmd.Allow = append(cmd.Allow, path)
			}
		case "--accept":
			cmd.Accept = ask("Acceptance command: ")
		}
	}
}

type dispatchCmd struct {
	farm.Request
	threadFlags
	waiting
	DryRun bool `help:"Show the parsed brief, the worker and its command. Start and write nothing."`
}

func (*dispatchCmd) Help() string {
	return example(`farm dispatch fix-parser --goal 'Accept CRLF' --allow 'lex/**' --accept 'go test ./lex/'`,
		`farm dispatch fix-parser     # from .farm/fix-parser-brief.md`)
}

func (cmd *dispatchCmd) Run(c *console, project farm.Project) error {
	ctx, cancel := cmd.context(c)
	defer cancel()
	var err error
	if cmd.Thread, err = cmd.find(project, cmd.DryRun); err != nil {
		return err
	}
	prepared, err := project.Prepare(cmd.Request)
	if err != nil {
		return err
	}
	if cmd.DryRun {
		return show(c, prepared.Preview(), describePreview)
	}
	run, err := prepared.Dispatch()
	if err != nil {
		return err
	}
	return c.see(ctx, run)
}

func describePreview(p farm.Preview) string {
	rows := [][]string{{"goal", text.Line(p.Goal, 400)}}
	for _, list := range []struct {
		label string
		items []string
	}{
		{"allow", p.Allow}, {"deny", p.Deny}, {"protected", p.Protected}, {"unenforced", p.Unenforced},
		{"accept", strings.Split(p.Accept, "\n")},
	} {
		for _, item := range list.items {
			rows, list.label = append(rows, []string{list.label, item}), ""
		}
	}
	return table(append(rows, []string{"worker", strings.TrimPrefix(p.Choice, "worker ")}, []string{"mux", p.Mux}, []string{"argv", text.ShellWords(p.Argv...)})...)
}

type waitCmd struct {
	farm.WaitRequest
	All bool `help:"For a plan: show every task's verdict."`
	waiting
}

func (*waitCmd) Help() string {
	return example("farm wait fix-parser --wait 90s", "farm wait api docs --any", "farm wait fix-parser --pattern 'Continue\\?'")
}

func (cmd *waitCmd) Run(c *console, project farm.Project) error {
	ctx, cancel := cmd.context(c)
	defer cancel()
	if err := postOwed(project, cmd.Tasks...); err != nil {
		return err
	}
	c.all = cmd.All
	shown := c.newProgress()
	all, err := project.WaitFor(ctx, cmd.WaitRequest, shown.caller())
	shown.stop()
	if err != nil {
		return err
	}
	if len(cmd.Tasks) == 1 {
		run, err := project.Latest(cmd.Tasks[0])
		return c.outcome(run, all.Tasks[0], err)
	}
	err = show(c, all, func(all farm.Verdicts) string {
		var texts []string
		for _, v := range all.Tasks {
			texts = append(texts, describeVerdict(v))
		}
		return strings.Join(texts, "\n")
	})
	return cmp.Or(err, error(exitStatus(all.Outcome.ExitCode())))
}

type resumeCmd struct {
	farm.ResumeRequest
	waiting
}

func (*resumeCmd) Help() string {
	return "Here, --rounds gives that many more corrections, and the other settings default to the run's own.\n\n" +
		example("farm resume fix-parser --rounds 1", "farm resume fix-parser --allow lex/token.go")
}

func (cmd *resumeCmd) Run(c *console, project farm.Project) error {
	ctx, cancel := cmd.context(c)
	defer cancel()
	cmd.Thread = rereadThread(project, cmd.Task)
	run, err := project.Resume(cmd.ResumeRequest)
	if err != nil {
		return err
	}
	return c.see(ctx, run)
}

type stopCmd struct {
	Task string `arg:"" predictor:"task" help:"Name of the task."`
}

func (*stopCmd) Help() string { return example("farm stop fix-parser") }

// Run exits 0 once nothing runs, whatever the outcome: the stop itself has worked.
func (cmd *stopCmd) Run(c *console, project farm.Project) error {
	run, err := project.Latest(cmd.Task)
	if err != nil {
		return err
	}
	_, err = run.Stop(context.Background())
	if err := cmp.Or(err, run.PostOwed(postVerdict)); err != nil {
		return err
	}
	verdict, err := run.Verdict()
	if err != nil {
		return err
	}
	return show(c, verdict, describeVerdict)
}
