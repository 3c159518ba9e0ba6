package journal

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
)

// MaxLogBytes bounds a log.
const MaxLogBytes = 64 << 20

const cutNotice = "\n… the middle of this log was cut …"

// Log is a text file that keeps its head and its tail within a limit.
type Log struct {
	mu    sync.Mutex
	file  *os.File
	size  int64
	limit int64
	err   error
}

// OpenLog opens the log at path to add to it.
func OpenLog(path string, limit int64) (*Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	return &Log{file: file, size: size, limit: limit}, err
}

// Add appends text, which is small beside the limit. Close reports a failure.
func (l *Log) Add(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil && l.size+int64(len(text)) > l.limit {
		l.err = l.cut()
	}
	if l.err == nil {
		_, l.err = l.file.WriteAt([]byte(text), l.size)
		l.size += int64(len(text))
	}
}

// cut keeps the first quarter and moves the last eighth up behind it, so the
// file is a whole log at all times, with its newest lines at the end.
func (l *Log) cut() error {
	head, tail := l.lineEnd(l.limit/4), l.lineEnd(l.size-l.limit/8)
	moved, err := io.Copy(io.NewOffsetWriter(l.file, head), io.MultiReader(strings.NewReader(cutNotice), io.NewSectionReader(l.file, tail, l.size-tail)))
	l.size = head + moved
	return errors.Join(err, l.file.Truncate(l.size))
}

// lineEnd moves an offset on to a line end, if one is near, so that a cut splits no character.
func (l *Log) lineEnd(offset int64) int64 {
	near := make([]byte, min(l.limit/16, 64<<10))
	n, _ := l.file.ReadAt(near, offset) // The copy that follows reports a failure.
	return offset + int64(max(bytes.IndexByte(near[:n], '\n'), 0))
}

// Close returns the first error that the log met.
func (l *Log) Close() error { return errors.Join(l.err, l.file.Close()) }

// Tail returns the last lines of the log at path, and the offset of its end.
func Tail(path string, lines int) (tail string, end int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	if end, err = file.Seek(0, io.SeekEnd); err != nil {
		return "", 0, err
	}
	for window := int64(16 << 10); ; window *= 4 {
		start := max(end-window, 0)
		data, err := io.ReadAll(io.NewSectionReader(file, start, end-start))
		if found := bytes.Count(data, []byte{'\n'}); found > lines || start == 0 || err != nil {
			for ; found > lines; found-- {
				_, data, _ = bytes.Cut(data, []byte{'\n'})
			}
			return string(data), end, err
		}
	}
}
