package forum

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"farm/internal/text"
)

const (
	maxDecisionsBytes = 8 << 10
	maxDecisionBytes  = 2 << 10
)

// Quote is a line that names the author, then all that the author wrote, with "> " before each line.
func (m Message) Quote() string {
	head := []string{fmt.Sprintf("%s %s by %s in %s, %s", m.Kind, m.ID, m.Author, m.Room, m.Time.Format("2006-01-02 15:04Z"))}
	for _, part := range []struct {
		present bool
		words   string
	}{
		{len(m.To) > 0, "to " + text.List(m.To, 5)},
		{m.Thread != m.ID, "thread " + m.Thread},
		{m.ReplyTo != "", "answers " + m.ReplyTo},
		{m.Unsent, "not sent yet"},
		{m.Cut, "cut: `farm forum show " + m.Thread + "` has all"},
	} {
		if part.present {
			head = append(head, part.words)
		}
	}
	written := strings.TrimRight(m.Body, "\n")
	if !strings.HasPrefix(written, m.Title) {
		written = m.Title + "\n\n" + written
	}
	// Some readers also break lines at Unicode's separators.
	return strings.Join(head, ", ") + "\n> " + strings.NewReplacer("\n", "\n> ", "\u2028", "\n> ", "\u2029", "\n> ").Replace(written) + "\n"
}

// clip bounds the body as it will be quoted, where each line end takes two bytes more.
func (m Message) clip(limit int) Message {
	for size := limit; len(m.Body)+2*strings.Count(m.Body, "\n") > limit; size = size * 3 / 4 {
		m.Body, m.Cut = text.Clip(m.Body, size), true
	}
	return m
}

// Decisions finds a thread and quotes its decisions, oldest first, in at most 8 KiB. If they
// do not fit, the latest are kept. The quote is empty for a thread that has none.
func (f *Forum) Decisions(id string) (Thread, string, error) {
	thread, entries, err := f.thread(id)
	if err != nil {
		return thread, "", err
	}
	decisions, err := f.messages(slices.DeleteFunc(entries, func(e entry) bool { return e.Kind != Decision }))
	if err != nil {
		return thread, "", err
	}
	var quoted string
	for i, decision := range slices.Backward(decisions) {
		leftOut := fmt.Sprintf("%d earlier decisions are left out: see `farm forum show %s`\n\n", i+1, thread.ID)
		longer := decision.clip(maxDecisionBytes).Quote() + "\n" + quoted
		if len(leftOut)+len(longer) > maxDecisionsBytes {
			quoted = leftOut + quoted
			break
		}
		quoted = longer
	}
	return thread, strings.TrimSuffix(quoted, "\n"), nil
}

// Branch is a message and how many replies deep it lies.
type Branch struct {
	Message
	Depth int `json:"depth"`
}

// Tree puts each message after the one that it answers.
func (c Conversation) Tree() []Branch {
	answers, earlier := map[string][]Message{}, map[string]string{}
	for _, m := range c.Messages {
		// Only an earlier message can be a parent, so forged links make no cycle.
		parent := cmp.Or(earlier[m.ReplyTo], "top")
		answers[parent], earlier[m.ID] = append(answers[parent], m), m.ID
	}
	var tree []Branch
	var walk func(parent string, depth int)
	walk = func(parent string, depth int) {
		for _, m := range answers[parent] {
			tree = append(tree, Branch{m, depth})
			walk(m.ID, depth+1)
		}
	}
	walk("top", 0)
	return tree
}
