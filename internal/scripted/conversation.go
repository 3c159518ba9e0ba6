package scripted

import (
	"slices"
	"strings"
)

// sideAnswer is JSON because that is how both CLIs want their titles.
const sideAnswer = `{"title":"Scripted"}`

// conversation is what a request's history comes to, whatever its protocol.
type conversation struct {
	side       bool // the client asks for itself, for a title or the like
	at         position
	prompt     string
	toolResult string
	added      []string // since the last answer
}

func (c *conversation) addContext(text string) {
	c.added = append(c.added, text)
}

func (c *conversation) addPrompt(text string) {
	c.at, c.prompt = position{userTurns: c.at.userTurns + 1}, text
	c.addContext(text)
}

// addUserText adds a prompt, unless the text starts like one of the notes that
// a client sends in the user's name.
func (c *conversation) addUserText(text string, notes []string) {
	start := strings.TrimSpace(text)
	if start == "" || slices.ContainsFunc(notes, func(note string) bool { return strings.HasPrefix(start, note) }) {
		c.addContext(text)
		return
	}
	c.addPrompt(text)
}

func (c *conversation) addToolResult(text string) {
	c.toolResult = text
	c.addContext(text)
}

func (c *conversation) addAnswer() {
	c.at.answers++
	c.added = nil
}
