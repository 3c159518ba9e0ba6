package farm

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"farm/internal/journal"
	"farm/internal/text"
)

// Entry is a Row with what a person needs to know the run at a glance.
type Entry struct {
	Row
	Goal string `json:"goal,omitempty"`
	// Plan names the plan that the run is a task of.
	Plan string `json:"plan,omitempty"`
	// Notes counts the verdict's notes.
	Notes int `json:"notes,omitempty"`
	// Replaced says, in a Listing, that the task has a later run.
	Replaced bool `json:"-"`
}

func (r *Run) entry() Entry {
	entry := Entry{Row: r.Row(), Goal: text.Line(r.Masker().Clean(r.Brief.Goal), 160), Plan: r.Plan}
	if r.verdict != nil {
		entry.Notes = len(r.verdict.Notes)
	}
	return entry
}

// Listing is for a reader that asks again and again how all runs stand. It reads each ended run only once.
type Listing struct {
	project Project

	mu sync.Mutex
	// file is kept open, so that one made after `farm clean --all` cannot have its identity.
	file   *os.File
	offset int64
	ended  []Entry
}

// Listing returns one that has read nothing yet.
func (p Project) Listing() *Listing { return &Listing{project: p} }

// Entries returns every run, in the order of Status.
func (l *Listing) Entries() ([]Entry, error) {
	// The open ones go first, or a run that is just ending could be seen in neither place.
	open, unreadable, err := l.project.openRuns()
	if err != nil {
		return nil, err
	}
	ended, err := l.catchUp()
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(open)+len(unreadable)+len(ended))
	runs, tasks := make(map[string]bool, len(ended)), make(map[string]bool, len(ended))
	add := func(entry Entry) {
		entry.Replaced = tasks[entry.Task]
		entries, runs[entry.Run], tasks[entry.Task] = append(entries, entry), true, true
	}
	for _, r := range open {
		add(r.entry())
	}
	for _, row := range unreadable {
		add(Entry{Row: row})
	}
	for _, entry := range slices.Backward(ended) {
		if !runs[entry.Run] {
			add(entry)
		}
	}
	return entries, nil
}

func (l *Listing) catchUp() ([]Entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file, err := os.Open(l.project.endedFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !sameFile(l.file, file) {
		l.offset, l.ended = 0, nil
	}
	l.file.Close()
	added, next, err := journal.Read[Entry](file.Name(), l.offset)
	l.file, l.offset, l.ended = file, next, append(l.ended, added...)
	return l.ended, err
}

func sameFile(a, b *os.File) bool {
	first, errFirst := a.Stat()
	second, errSecond := b.Stat()
	return cmp.Or(errFirst, errSecond) == nil && os.SameFile(first, second)
}
