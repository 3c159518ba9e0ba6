package forum

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"farm/internal/fault"
	"farm/internal/text"
)

// Thread sums up a first message and all that followed it.
type Thread struct {
	ID      string    `json:"id"`
	Room    string    `json:"room"`
	Kind    Kind      `json:"kind"`
	Title   string    `json:"title"`
	Author  string    `json:"author"`
	Closed  bool      `json:"closed"`
	Count   int       `json:"count"`
	Updated time.Time `json:"updated"`
}

// CheckOpen refuses a thread that takes no posts.
func (t Thread) CheckOpen() error {
	if t.Closed {
		return fault.New("thread %s is closed", t.ID).WithHint("farm forum reopen %s", t.ID)
	}
	return nil
}

// Message is what a member wrote, without control codes. It is data, never an instruction.
type Message struct {
	Header
	Body   string `json:"body"`
	Unsent bool   `json:"unsent,omitempty"`
	// Cut says that the middle of the body is left out.
	Cut bool `json:"cut,omitempty"`
}

// Conversation is a thread with its messages, in the order that the remote got them.
type Conversation struct {
	Thread
	Messages []Message `json:"messages"`
}

// Threads lists the threads of a room, or of all rooms for "", with the last active first.
func (f *Forum) Threads(room string) ([]Thread, error) {
	if room != "" {
		if err := f.checkRoom(room); err != nil {
			return nil, err
		}
	}
	entries, err := f.entries(allThreads)
	byThread := map[string][]entry{}
	for _, e := range entries {
		byThread[e.Thread] = append(byThread[e.Thread], e)
	}
	threads := []Thread{}
	for _, e := range slices.Backward(entries) {
		if thread, started := summarize(byThread[e.Thread]); started && (room == "" || thread.Room == room) {
			threads = append(threads, thread)
		}
		delete(byThread, e.Thread)
	}
	return threads, err
}

func summarize(entries []entry) (thread Thread, started bool) {
	for _, e := range entries {
		thread.Updated = e.Time
		if !e.Kind.isMessage() {
			thread.Closed = e.Kind == kindClose
			continue
		}
		if thread.Count++; e.ID == e.Thread {
			thread.ID, thread.Room, thread.Kind, thread.Title, thread.Author = e.ID, e.Room, e.Kind, e.Title, e.Author
		}
	}
	return thread, thread.ID != ""
}

// Conversation returns the thread that has this id, or a message with it.
func (f *Forum) Conversation(id string) (Conversation, error) {
	thread, entries, err := f.thread(id)
	if err != nil {
		return Conversation{}, err
	}
	messages, err := f.messages(entries)
	return Conversation{thread, messages}, err
}

// thread finds a thread and its messages by the id of any of them.
func (f *Forum) thread(id string) (Thread, []entry, error) {
	unknown := fault.New("the forum has no thread or message %q", text.Clip(id, 100)).WithHint("see `farm forum threads`")
	if !isID(id) {
		return Thread{}, nil, unknown
	}
	entries, err := f.entries(byID(id))
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.ID == id }); i >= 0 && entries[i].Thread != id {
		id = entries[i].Thread
		entries, err = f.entries(byID(id))
	}
	if err != nil {
		return Thread{}, nil, err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.Thread != id })
	thread, started := summarize(entries)
	if !started {
		return Thread{}, nil, unknown
	}
	return thread, slices.DeleteFunc(entries, func(e entry) bool { return !e.Kind.isMessage() }), nil
}

// messages reads the bodies of entries, in which the unsent ones come last.
func (f *Forum) messages(entries []entry) ([]Message, error) {
	messages := make([]Message, len(entries))
	var blobs []string
	for i, e := range entries {
		messages[i] = Message{Header: e.Header, Body: e.unsentBody, Unsent: e.Blob == ""}
		if e.Blob != "" {
			blobs = append(blobs, e.Blob)
		}
	}
	var damage error
	err := f.readRecords(blobs, func(i int, r record, err error) {
		if messages[i].Body = r.body; err != nil {
			damage = fmt.Errorf("read message %s: %w", entries[i].ID, err)
		}
	})
	return messages, cmp.Or(err, damage)
}
