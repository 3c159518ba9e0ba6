package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/text"
)

// console writes results to stdout, and progress and errors to stderr.
type console struct{ json bool }

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// show prints a result as JSON, or else as the text that describe returns.
// describe may colour its text; what comes from outside farm it passes through plain.
func show[Result any](c *console, result Result, describe func(Result) string) error {
	out := farm.Encode(result)
	if !c.json {
		out = []byte(describe(result))
	}
	_, err := os.Stdout.Write(out)
	return err
}

func (c *console) fail(err *fault.Error) {
	err.Message, err.Hint = text.Clip(text.Plain(err.Message), 3<<10), text.Clip(text.Plain(err.Hint), 2<<10)
	if c.json {
		os.Stdout.Write(farm.Encode(err))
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

// progress prints a line for each change of state. On a terminal, the last line counts its seconds.
type progress struct {
	mu      sync.Mutex
	current string
	since   time.Time
	ticker  *time.Timer // nil unless on a terminal
}

func newProgress() *progress {
	p := &progress{}
	if isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ticker = time.AfterFunc(time.Second, p.tick)
	}
	return p
}

// caller is this process as one who waits. Only a person at a terminal can answer a worker.
func (p *progress) caller() farm.Caller {
	return farm.Caller{Progress: p.report, Person: isTerminal(os.Stdin) && isTerminal(os.Stderr)}
}

func (p *progress) report(line string) {
	line = "farm: " + plain(line)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ticker == nil {
		fmt.Fprintln(os.Stderr, line)
		return
	}
	p.keepLine()
	p.current, p.since = line, time.Now()
	p.draw()
}

func (p *progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ticker != nil {
		p.draw()
		p.ticker.Reset(time.Second)
	}
}

func (p *progress) draw() {
	if p.current == "" {
		return
	}
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width < 20 {
		width = 80
	}
	fmt.Fprintf(os.Stderr, "\r%s%s  %s", ansi.EraseEntireLine, ansi.Truncate(p.current, width-12, "…"), time.Since(p.since).Round(time.Second))
}

func (p *progress) keepLine() {
	if p.current != "" {
		fmt.Fprintf(os.Stderr, "\r%s%s\n", ansi.EraseEntireLine, p.current)
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keepLine()
	p.current, p.ticker = "", nil
}
