package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"farm/farm"
	"farm/internal/plan"
	"farm/internal/text"
)

// toolDiffBytes bounds a diff that goes straight into a model's context.
const toolDiffBytes = 64 << 10

type diffCmd struct{ farm.DiffRequest }

func (*diffCmd) Help() string { return example("farm diff fix-parser --stat") }

func (cmd *diffCmd) Run(c *console, project farm.Project) error {
	cmd.Task = plan.NameOf(cmd.Task)
	var whole strings.Builder
	// A terminal gets text only. A pipe gets the exact bytes, for `git apply`.
	safe := &text.Lines{Limit: 1 << 20, Whole: printPlain, Cut: func(start []byte) { printPlain(append(start, " …\n"...)) }}
	var patch io.Writer = os.Stdout
	if c.json {
		patch = &whole
	} else if isTerminal(os.Stdout) {
		patch = safe
	}
	diff, err := project.Diff(cmd.DiffRequest, patch)
	if err != nil {
		return err
	}
	safe.Flush()
	if !c.json && len(diff.Ignored) > 0 {
		fmt.Fprintln(os.Stderr, "farm: these ignored files changed too:", plainList(diff.Ignored))
	}
	if diff.Diff = whole.String(); c.relay != nil {
		diff.Diff = text.Clip(diff.Diff, toolDiffBytes)
	}
	return show(c, diff, func(farm.Diff) string { return "" })
}

func printPlain(lines []byte) { fmt.Print(text.Plain(string(lines))) }

type undoCmd struct{ farm.UndoRequest }

func (*undoCmd) Help() string {
	return example("farm undo fix-parser", "farm undo fix-parser README.md", "farm undo fix-parser --redo")
}

func (cmd *undoCmd) Run(c *console, project farm.Project) error {
	cmd.Task = plan.NameOf(cmd.Task)
	undo, err := project.Undo(context.Background(), cmd.UndoRequest, func(holder string) {
		fmt.Fprintf(os.Stderr, "farm: waiting for %s, which is working in this tree\n", holder)
	})
	if err != nil {
		return err
	}
	return show(c, undo, func(u farm.Undo) string {
		var rows [][]string
		if len(u.Restored) > 0 {
			rows = append(rows, []string{"restored", listOf(u.Restored, u.RestoredCount)}, []string{"to reverse", u.Next})
		}
		for _, note := range u.Notes {
			rows = append(rows, []string{"note", note})
		}
		return table(rows...)
	})
}
