package forum

import (
	"errors"
	"slices"

	"farm/internal/journal"
)

// The index lists headers in the order of history, in journals of one batch a line.
// Each question has a journal of its own, so that none but "all threads" reads them all.
const (
	indexFolder = "index"
	// peopleAndRooms lists the records that belong to no thread.
	peopleAndRooms = "directory"
	// allThreads lists all the others.
	allThreads = "threads"
)

// byID names the journal that lists a record, and all of the thread that it may start.
func byID(id string) string { return "id-" + id[:2] }

// An entry is a record whose body has not been read.
type entry struct {
	Header
	// Blob is empty while the record is in the outbox, and then unsentBody is its body.
	Blob       string `json:"blob"`
	unsentBody string
}

func (h Header) journals() []string {
	if h.Thread == "" {
		return []string{peopleAndRooms}
	}
	return slices.Compact([]string{allThreads, byID(h.Thread), byID(h.ID)})
}

func (h Header) smallestJournal() string {
	journals := h.journals()
	return journals[len(journals)-1]
}

func (f *Forum) addToIndex(entries []entry) error {
	batches := map[string][]entry{}
	for _, e := range entries {
		for _, name := range e.journals() {
			batches[name] = append(batches[name], e)
		}
	}
	for name, batch := range batches {
		path := f.path(indexFolder, name)
		if err := errors.Join(journal.Append(path, batch), journal.Sync(path)); err != nil {
			return err
		}
	}
	return nil
}

// indexed returns a journal's entries from offset on, and the offset of its end.
func (f *Forum) indexed(name string, offset int64) ([]entry, int64, error) {
	batches, end, err := journal.Read[[]entry](f.path(indexFolder, name), offset)
	return firstOfEach(slices.Concat(batches...)), end, unlessMissing(err)
}

// entries returns a whole journal, and then what the outbox will add to it.
func (f *Forum) entries(name string) ([]entry, error) {
	// The outbox goes first, or a record that is just being sent could be seen in neither.
	waiting, err := f.outbox()
	if err != nil {
		return nil, err
	}
	entries, _, err := f.indexed(name, 0)
	for _, r := range waiting {
		if slices.Contains(r.journals(), name) {
			entries = append(entries, entry{Header: r.Header, unsentBody: r.body})
		}
	}
	return firstOfEach(entries), err
}

// firstOfEach drops the repeats that a killed sync leaves.
func firstOfEach(entries []entry) []entry {
	seen := make(map[string]bool, len(entries))
	return slices.DeleteFunc(entries, func(e entry) bool {
		repeated := seen[e.ID]
		seen[e.ID] = true
		return repeated
	})
}
