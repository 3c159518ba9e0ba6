package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"farm/farm"
)

// progress prints a line for each change of state. On a terminal the last line
// counts its seconds, or a plan's table stands below the lines.
type progress struct {
	mu      sync.Mutex
	ticker  *time.Timer // nil unless on a terminal
	relay   func(line string)
	current string
	since   time.Time
	table   func() string
	rows    []string // of the table
	drawn   int      // rows that the next drawing replaces
}

const redrawEvery = 500 * time.Millisecond

func (c *console) newProgress() *progress {
	p := &progress{relay: c.relay}
	if c.relay == nil && isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ticker = time.AfterFunc(redrawEvery, p.tick)
	}
	return p
}

// caller is this process as one who waits. Only a person at a terminal can answer a worker.
func (p *progress) caller() farm.Caller {
	return farm.Caller{Progress: p.report, Person: p.relay == nil && isTerminal(os.Stdin) && isTerminal(os.Stderr)}
}

func (p *progress) showTable(table func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.table = table
}

func (p *progress) report(line string) {
	if p.relay != nil {
		p.relay(line)
		return
	}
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
	if p.ticker == nil {
		return
	}
	if p.table != nil {
		p.rows = strings.Split(strings.TrimSuffix(p.table(), "\n"), "\n")
	}
	p.draw()
	p.ticker.Reset(redrawEvery)
}

func (p *progress) erase() {
	if p.drawn > 0 {
		fmt.Fprint(os.Stderr, ansi.CursorUp(p.drawn)+"\r"+ansi.EraseScreenBelow)
	}
	p.drawn = 0
}

func (p *progress) draw() {
	if p.erase(); p.current == "" {
		return
	}
	width, height, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width < 20 {
		width, height = 80, 24
	}
	rows := append([]string{fmt.Sprintf("%s  %s", ansi.Truncate(p.current, width-12, "…"), time.Since(p.since).Round(time.Second))}, p.rows...)
	for _, row := range rows[:min(len(rows), max(height-2, 1))] {
		fmt.Fprintln(os.Stderr, ansi.Truncate(row, width-1, "…"))
		p.drawn++
	}
}

func (p *progress) keepLine() {
	if p.erase(); p.current != "" {
		fmt.Fprintln(os.Stderr, p.current)
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keepLine()
	p.current, p.ticker = "", nil
}
