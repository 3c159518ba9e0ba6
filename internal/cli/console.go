package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/text"
)

// console writes results to stdout, and progress and errors to stderr.
type console struct {
	ctx  context.Context
	out  io.Writer
	json bool
	// relay takes the progress of a caller that has neither stderr nor stdin.
	relay func(line string)
	// all asks for every task of a plan.
	all bool
	// connect is nil but in farm-fleet.
	connect farm.Connect
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// show prints a result as JSON, or else as the text that describe returns.
// describe may colour its text; what comes from outside farm it passes through plain.
func show[Result any](c *console, result Result, describe func(Result) string) error {
	out := farm.Encode(result)
	if !c.json {
		out = []byte(describe(result))
	}
	_, err := c.out.Write(out)
	return err
}

func (c *console) fail(err *fault.Error) {
	err.Message, err.Hint = text.Clip(text.Plain(err.Message), 3<<10), text.Clip(text.Plain(err.Hint), 2<<10)
	if c.json {
		_, _ = c.out.Write(farm.Encode(err)) // There is nowhere else to say it.
		return
	}
	fmt.Fprintln(os.Stderr, "farm:", err.Message)
	if err.Hint != "" {
		fmt.Fprintln(os.Stderr, "farm: hint:", err.Hint)
	}
}

// plain makes a name or a sentence from outside farm safe to print on one line.
func plain(s string) string {
	if text.Plain(s) == s && !strings.ContainsAny(s, "\n\t") {
		return s
	}
	quoted := fmt.Sprintf("%q", s)
	return quoted[1 : len(quoted)-1]
}

func plainList(items []string) string { return plain(strings.Join(items, ", ")) }

// labelled gives each item a line of its own.
func labelled(label string, items []string) string {
	var lines strings.Builder
	for _, item := range items {
		fmt.Fprintf(&lines, "%s: %s\n", label, plain(item))
	}
	return lines.String()
}

func indented(lines string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text.Plain(lines), "\n"), "\n", "\n  ") + "\n"
}

func paint(outcome farm.Outcome) string {
	if os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !isTerminal(os.Stdout) {
		return string(outcome)
	}
	colour := map[int]ansi.BasicColor{0: ansi.Green, 1: ansi.Red, 3: ansi.Yellow, 4: ansi.Magenta, 5: ansi.Cyan}[outcome.ExitCode()]
	return ansi.Style{}.ForegroundColor(colour).Styled(string(outcome))
}

// table lines up rows of cells.
func table(rows ...[]string) string {
	var out strings.Builder
	aligned := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = plain(row[i])
		}
		fmt.Fprintln(aligned, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	aligned.Flush()
	return out.String()
}
