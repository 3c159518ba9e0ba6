package text

import "bytes"

// Lines is a writer that hands on whole lines, however the stream was cut into
// writes. Its memory is bounded: of a longer line it keeps the first Limit bytes.
type Lines struct {
	Limit int
	// Whole receives one or more lines, each with its line end.
	Whole func(lines []byte)
	// Cut receives the start of a line that went past Limit.
	Cut func(start []byte)

	pending  []byte
	skipping bool
}

// Write never fails.
func (l *Lines) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if l.skipping {
			_, after, found := bytes.Cut(rest, []byte{'\n'})
			rest, l.skipping = after, !found
			continue
		}
		taken := min(len(rest), l.Limit-len(l.pending))
		end := bytes.LastIndexByte(rest[:taken], '\n') + 1
		if end > 0 {
			taken = end
		}
		l.pending, rest = append(l.pending, rest[:taken]...), rest[taken:]
		switch {
		case end > 0:
			l.Whole(l.pending)
			l.pending = l.pending[:0]
		case len(l.pending) == l.Limit:
			l.Cut(l.pending)
			l.pending, l.skipping = l.pending[:0], true
		}
	}
	return len(data), nil
}

// Flush hands on a last line that lacks its end.
func (l *Lines) Flush() {
	if len(l.pending) > 0 {
		l.Whole(append(l.pending, '\n'))
	}
	l.pending, l.skipping = l.pending[:0], false
}
