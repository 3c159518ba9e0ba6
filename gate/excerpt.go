package gate

import (
	"fmt"
	"slices"
	"strings"

	"farm/internal/text"
)

const (
	errorBytes   = 3 << 10
	tailBytes    = 3 << 10
	lineBytes    = 400
	gapBytes     = 24 // the line that counts what was left out
	linesOnError = 4  // the line itself, and what explains it
)

// excerpt keeps the useful part of any amount of output: its first errors and its tail.
type excerpt struct {
	lines  int
	start  []numbered // stands in for the errors if no line looks like one
	errors []numbered
	tail   []numbered

	startSize, errorSize, tailSize int
	following                      int
}

type numbered struct {
	number int
	text   string
}

func (e *excerpt) add(lines string) {
	for raw := range strings.Lines(lines) {
		e.lines++
		line := numbered{e.lines, text.Clip(raw, lineBytes)}
		if e.startSize < errorBytes {
			e.start, e.startSize = append(e.start, line), e.startSize+len(line.text)
		}
		if e.errorSize < errorBytes {
			if looksLikeError(line.text) {
				if e.following == 0 {
					e.errorSize += gapBytes
				}
				e.following = linesOnError
			}
			if e.following > 0 {
				e.following--
				e.errors, e.errorSize = append(e.errors, line), e.errorSize+len(line.text)
			}
		}
		e.tail, e.tailSize = append(e.tail, line), e.tailSize+len(line.text)
		for e.tailSize > tailBytes {
			e.tail, e.tailSize = e.tail[1:], e.tailSize-len(e.tail[0].text)
		}
	}
}

var errorWords = []string{
	"FAIL", "error:", "error[", "error TS", " error ", "Error", "ERROR", "panic", "Traceback", "Exception", "assert", "Assert",
	"not ok", ".go:", "●", "✗", "×",
}

func looksLikeError(line string) bool {
	return !strings.Contains(line, "PASS") && !strings.Contains(line, "✓") && !strings.HasSuffix(line, " ok\n") &&
		slices.ContainsFunc(errorWords, func(word string) bool { return strings.Contains(line, word) })
}

func (e *excerpt) String() string {
	head := e.errors
	if len(head) == 0 || len(e.start) >= e.lines-len(e.tail) {
		head = e.start
	}
	var out strings.Builder
	last := 0
	for _, line := range slices.Concat(head, e.tail) {
		if line.number <= last {
			continue
		}
		if skipped := line.number - last - 1; skipped > 0 && line.number <= e.tail[0].number {
			fmt.Fprintf(&out, "… %d lines …\n", skipped)
		} else if skipped > 0 {
			continue // The tail brings it, in order.
		}
		out.WriteString(line.text)
		last = line.number
	}
	return strings.TrimRight(out.String(), "\n")
}
