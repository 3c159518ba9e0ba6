package agent

import (
	"slices"

	openai "github.com/sashabaranov/go-openai"

	"farm/internal/text"
)

const (
	// About 64,000 tokens. A smaller context shows itself by refusing a request.
	maxHistoryBytes = 256 << 10
	// Enough of an old result to recall what it was.
	oldResultBytes = 200
)

// history is the messages that go to the model. It starts with a user message.
// A turn is a user message and all up to the next one; a step is an assistant
// message and the results of its calls.
type history []message

// ending returns the messages that close a turn which was cut short. Servers
// refuse a call without a result, and some a user message that follows anything
// but a reply.
func (h history) ending() []message {
	last := len(h) - 1
	if last < 0 || (h[last].Role == openai.ChatMessageRoleAssistant && len(h[last].ToolCalls) == 0) {
		return nil
	}
	var missing []message
	if step := h.last(openai.ChatMessageRoleAssistant); step >= 0 {
		for _, call := range h[step].ToolCalls {
			if !slices.ContainsFunc(h[step:], func(m message) bool { return m.ToolCallID == call.ID }) {
				missing = append(missing, toolMessage(call, "This call was interrupted. It may have run in part."))
			}
		}
	}
	return append(missing, message{Role: openai.ChatMessageRoleAssistant, Content: "(interrupted)"})
}

// halve tries to leave out the less useful half of the history, and reports
// whether it found anything. One large cut keeps the server's prompt cache
// valid for longer than a small cut at every step.
func (h *history) halve() bool {
	before := h.size()
	target := before / 2
	newest := h.last(openai.ChatMessageRoleAssistant) + 1
	(*h)[:newest].clipResults(oldResultBytes)
	if h.size() > target {
		// One loud command must not push out the record of all steps before it.
		results := (*h)[newest:]
		results.clipResults(max(target/2/max(len(results), 1), oldResultBytes))
	}
	for h.size() > target {
		if !h.dropOldest() {
			break
		}
	}
	return h.size() < before
}

func (h history) clipResults(limit int) {
	for i := range h {
		if h[i].Role == openai.ChatMessageRoleTool {
			h[i].Content = text.Clip(h[i].Content, limit)
		}
	}
}

// dropOldest removes the first turn, since each correction stands alone, or
// else this turn's first step. It never removes the newest step.
func (h *history) dropOldest() bool {
	if next := h.next(openai.ChatMessageRoleUser, 0); next >= 0 {
		*h = slices.Delete(*h, 0, next)
		return true
	}
	if next := h.next(openai.ChatMessageRoleAssistant, 1); next >= 0 {
		*h = slices.Delete(*h, 1, next)
		return true
	}
	return false
}

// size leaves out this turn's brief, which is never cut.
func (h history) size() int {
	size := -len(h[h.last(openai.ChatMessageRoleUser)].Content)
	for _, m := range h {
		size += len(m.Content) + len(m.ReasoningContent)
		for _, call := range m.ToolCalls {
			size += len(call.Function.Arguments)
		}
	}
	return size
}

// next is the index of the first message of a role after an index, or -1.
func (h history) next(role string, after int) int {
	for i := after + 1; i < len(h); i++ {
		if h[i].Role == role {
			return i
		}
	}
	return -1
}

// last is the index of the last message of a role, or -1.
func (h history) last(role string) int {
	for i, m := range slices.Backward(h) {
		if m.Role == role {
			return i
		}
	}
	return -1
}
