package mux

import (
	"bytes"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// ResetModes turns off what a worker's interface may have turned on: the
// alternate screen, mouse, focus and paste reports, and extended keys.
const ResetModes = "\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[<u\x1b[?25h\x1b[0m"

// undrawnBytes is ample for many screens.
const undrawnBytes = 64 << 10

// screen is what the running worker has drawn. It draws only when asked, as an
// emulator is far too slow for a worker that prints gigabytes.
type screen struct {
	emulator *vt.Emulator
	undrawn  []byte
}

func (s *screen) add(data []byte) {
	if len(s.undrawn) > 2*undrawnBytes {
		s.undrawn = s.undrawn[:copy(s.undrawn, s.undrawn[len(s.undrawn)-undrawnBytes:])]
	}
	s.undrawn = append(s.undrawn, data...)
}

func (s *screen) text(size Size) string {
	if s.emulator == nil {
		s.emulator = vt.NewEmulator(size.Cols, size.Rows)
		s.emulator.SetScrollbackSize(1)
		go io.Copy(io.Discard, s.emulator) //nolint:errcheck // It would block on its answers to queries.
	}
	if s.emulator.Width() != size.Cols || s.emulator.Height() != size.Rows {
		s.emulator.Resize(size.Cols, size.Rows)
	}
	_, _ = s.emulator.Write(withoutScrolledOff(s.undrawn, size.Rows)) // It fails only once it is closed.
	s.undrawn = s.undrawn[:0]
	lines := unwrap(s.emulator.String(), size.Cols)
	if _, below, more := strings.Cut(lines, "\n"); more && s.emulator.ScrollbackLen() > 0 && !s.emulator.IsAltScreen() {
		return below // The top line may be the tail of a secret, which no masker would know.
	}
	return lines
}

// withoutScrolledOff drops plain lines that later ones push off the screen anyway.
func withoutScrolledOff(output []byte, rows int) []byte {
	start := len(output)
	for range 2 * rows {
		if start = bytes.LastIndexByte(output[:start], '\n'); start < 0 {
			return output
		}
	}
	if bytes.Contains(output, []byte("\x1b[?")) || bytes.Contains(output, []byte("\x1b[H")) {
		return output
	}
	return output[start-min(start, 1):]
}

func (s *screen) clear() {
	if s.emulator != nil {
		if answers, ok := s.emulator.InputPipe().(io.Closer); ok {
			answers.Close()
		}
	}
	*s = screen{}
}

// unwrap joins each full row of text to the next, so that a secret which was
// wrapped at the edge is whole again, and can be masked.
func unwrap(screen string, cols int) string {
	var joined strings.Builder
	for row := range strings.Lines(screen) {
		row = strings.TrimRight(row, " \n")
		joined.WriteString(row)
		if ansi.StringWidth(row) < cols || row[len(row)-1] > '~' {
			joined.WriteByte('\n')
		}
	}
	return strings.Trim(joined.String(), "\n")
}
