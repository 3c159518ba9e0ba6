package forum

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

const outboxFolder = "outbox"

func (f *Forum) outboxFile(id string) string { return f.path(outboxFolder, id) }

func (f *Forum) isWaiting(id string) bool {
	_, err := os.Stat(f.outboxFile(id))
	return !errors.Is(err, fs.ErrNotExist)
}

// outbox returns the records that the remote is not known to hold, oldest first.
func (f *Forum) outbox() ([]record, error) {
	files, err := readFolder(f.path(outboxFolder))
	if err != nil {
		return nil, err
	}
	var records []record
	for _, file := range files {
		if !isID(file.Name()) {
			continue // It is still being written.
		}
		content, err := os.ReadFile(f.outboxFile(file.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue // Another process has just sent it.
		} else if err != nil {
			return nil, err
		}
		r, err := parseRecord(content)
		if err != nil {
			return nil, fmt.Errorf("cannot send %s: %w", f.outboxFile(file.Name()), err)
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b record) int { return a.Time.Compare(b.Time) })
	return records, nil
}

// enqueue keeps a record, under a new id unless it has one. If the same message already waits, it
// returns that one, as a caller whose post failed or was killed is likely to post it again.
func (f *Forum) enqueue(r record) (record, error) {
	waiting, err := f.outbox()
	if err != nil {
		return record{}, err
	}
	for _, earlier := range waiting {
		again, err := r.stamped(cmp.Or(r.ID, earlier.ID), earlier.Time)
		if err == nil && r.Kind.isMessage() && bytes.Equal(again.encode(), earlier.encode()) {
			return earlier, nil
		}
	}
	if r, err = r.stamped(cmp.Or(r.ID, newID()), time.Now()); err != nil {
		return record{}, fmt.Errorf("cannot post this: %w", err)
	}
	return r, writeFile(f.outboxFile(r.ID), r.encode())
}

// unsent is the outbox, once the records that the index has are dropped from it.
// To commit one of those again would edit its file.
func (x *exchange) unsent() ([]record, error) {
	waiting, err := x.outbox()
	if err != nil {
		return nil, err
	}
	var unsent []record
	for _, r := range waiting {
		known, _, err := x.indexed(r.smallestJournal(), 0)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(known, func(e entry) bool { return e.ID == r.ID }) {
			unsent = append(unsent, r)
		} else if err := os.Remove(x.outboxFile(r.ID)); err != nil {
			return nil, err
		}
	}
	return unsent, nil
}

// stamped returns the record as the other members will read it.
func (r record) stamped(id string, now time.Time) (record, error) {
	r.ID, r.Time = id, now
	if r.Kind.isMessage() && r.Thread == "" {
		r.Thread = id
	}
	return parseRecord(r.encode())
}
