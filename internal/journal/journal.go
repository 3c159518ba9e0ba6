// Package journal keeps the two files that a run appends to: its journal of
// JSON records, and its readable log.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
)

// Append adds one record to the journal at path.
func Append[Record any](path string, record Record) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// A crash may have torn the last record. With a line end on both sides, this
	// one does not become its tail.
	_, err = file.Write(append(append([]byte{'\n'}, line...), '\n'))
	return errors.Join(err, file.Close())
}

// Sync waits until the journal is on disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Read returns the whole records from offset on, and the offset to go on from.
// It passes over a torn record: what that told of was never acted on.
func Read[Record any](path string, offset int64) (records []Record, next int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, offset, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, offset, err
	}
	var read bytes.Buffer
	if info, err := file.Stat(); err == nil {
		read.Grow(int(max(info.Size()-offset, 0)) + bytes.MinRead)
	}
	_, err = read.ReadFrom(file)
	data := read.Bytes()
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	return decode[Record](data), offset + int64(len(data)), err
}

// decode shares a long journal out among the processors.
func decode[Record any](lines []byte) (records []Record) {
	if middle := len(lines) / 2; len(lines) > 1<<20 {
		if cut := middle + bytes.IndexByte(lines[middle:], '\n') + 1; cut < len(lines) {
			later := make(chan []Record)
			go func() { later <- decode[Record](lines[cut:]) }()
			return append(decode[Record](lines[:cut]), <-later...)
		}
	}
	for line := range bytes.Lines(lines) {
		var record Record
		if len(line) > 1 && json.Unmarshal(line, &record) == nil {
			records = append(records, record)
		}
	}
	return records
}
