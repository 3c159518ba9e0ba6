package web

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"farm/farm"
)

const (
	logPageBytes = 64 << 10
	// logLineBytes is more than any line that farm writes.
	logLineBytes = 128 << 10
)

// logPart has the lines that start within Step bytes from At. So pages meet
// exactly, and none ends in the middle of a secret.
type logPart struct {
	Text string `json:"text"`
	At   int    `json:"at"`
	Step int    `json:"step"`
	Size int    `json:"size"`
}

// logPage returns the end of the log, unless the query has a place.
func logPage(run *farm.Run, q query) (logPart, error) {
	page := logPart{Step: logPageBytes}
	file, err := os.Open(run.LogFile())
	if errors.Is(err, fs.ErrNotExist) {
		return page, nil
	} else if err != nil {
		return page, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return page, err
	}
	page.Size = int(size)
	last := max(page.Size-logPageBytes, 0)
	if page.At, err = q.number("at", last); err != nil {
		return page, err
	}
	if page.At >= page.Size { // The log's middle may have been cut since.
		page.At = last
	}
	page.Text, err = linesAt(file, page.At)
	return page, err
}

func linesAt(log io.ReaderAt, at int) (string, error) {
	// The byte before tells whether a line starts just there.
	start := max(at-1, 0)
	data, err := io.ReadAll(io.NewSectionReader(log, int64(start), logPageBytes+logLineBytes))
	var kept []byte
	for line := range bytes.Lines(data) {
		if start >= at && start < at+logPageBytes && bytes.HasSuffix(line, []byte("\n")) {
			kept = append(kept, line...)
		}
		start += len(line)
	}
	return string(kept), err
}
