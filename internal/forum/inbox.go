package forum

import (
	"cmp"
	"slices"

	"farm/internal/fault"
	"farm/internal/journal"
)

const (
	inboxBytesPerMessage = 300
	maxInboxBodyBytes    = 1 << 10
	leastInboxBytes      = 6 << 10
)

// InboxRequest says how to read the inbox.
type InboxRequest struct {
	Peek  bool `xor:"marks" help:"Leave the messages unread."`
	Clear bool `xor:"marks" help:"Mark all as read, also those that are not shown."`
	Limit int  `default:"20" placeholder:"N" help:"Show at most this many messages."`
}

// Inbox is the most urgent of the unread messages.
type Inbox struct {
	// Room is the bound one, if there is any.
	Room     string    `json:"room"`
	Messages []Message `json:"messages"`
	// More counts the unread messages that are not shown.
	More int `json:"more"`
}

// cursorFile holds the offset in the index before which nothing is unread. It
// only saves time: the read marks are ids.
func (w *Workspace) cursorFile() string { return w.path(indexFolder, "cursor-"+w.key) }

// Inbox hands the unread messages to deliver, and marks them as read only if that succeeds.
func (w *Workspace) Inbox(request InboxRequest, deliver func(Inbox) error) error {
	if request.Limit < 1 {
		return fault.New("--limit must be at least 1").WithHint("see `farm forum inbox --help`")
	}
	lock, err := w.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	var cursor int64
	if err := readJSON(w.cursorFile(), &cursor); err != nil {
		return err
	}
	unread, end, err := w.unread(cursor)
	if err != nil {
		return err
	}
	shown, err := w.page(unread, request.Limit)
	if err != nil {
		return err
	}
	if err := deliver(Inbox{w.seat.Room, shown, len(unread) - len(shown)}); err != nil {
		return err
	}
	read := unread[:len(shown)]
	if request.Peek {
		read = nil
	} else if request.Clear {
		read = unread
	}
	if err := w.markRead(read); err != nil || len(read) < len(unread) || end == cursor {
		return err
	}
	return writeJSON(w.cursorFile(), end)
}

// unread returns the most urgent first, and the end of the index.
func (w *Workspace) unread(cursor int64) ([]entry, int64, error) {
	entries, end, err := w.indexed(allThreads, cursor)
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return !e.Kind.isMessage() || e.Author == w.Name() || !w.isAddressed(e.Header) && !w.watches(e.Header)
	})
	if err != nil || len(entries) == 0 {
		return nil, end, err
	}
	marks, _, err := journal.Read[[]string](w.file(".read"), 0)
	read := map[string]bool{}
	for _, id := range slices.Concat(marks...) {
		read[id] = true
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return read[e.ID] })
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(w.rank(a.Header), w.rank(b.Header)) })
	return entries, end, unlessMissing(err)
}

func (w *Workspace) isAddressed(h Header) bool { return slices.Contains(h.To, w.Name()) }

// watches lets a choice about a thread outweigh one about its room.
func (w *Workspace) watches(h Header) bool {
	for _, target := range []string{h.Thread, h.Room} {
		if wanted, chosen := w.seat.Watches[target]; chosen {
			return wanted
		}
	}
	return h.Room == w.seat.Room
}

func (w *Workspace) rank(h Header) int {
	return slices.Index([]bool{w.isAddressed(h), h.Kind == Blocker, h.Kind == Question, true}, true)
}

// page takes the first messages that fit.
func (w *Workspace) page(unread []entry, limit int) ([]Message, error) {
	messages, err := w.messages(unread[:min(limit, len(unread))])
	room := max(leastInboxBytes, min(limit, len(unread))*inboxBytesPerMessage)
	for i := range messages {
		messages[i] = messages[i].clip(maxInboxBodyBytes)
		if room -= len(messages[i].Quote()); room < 0 {
			return messages[:i], err
		}
	}
	return messages, err
}

func (w *Workspace) markRead(entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return journal.Append(w.file(".read"), ids)
}
