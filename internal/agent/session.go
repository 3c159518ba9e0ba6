package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

type message = openai.ChatCompletionMessage

// session is a conversation and the file that keeps it, one message a line.
// The file stays whole when the history shrinks.
type session struct {
	file    *os.File
	history history
}

// openSession returns the conversation in path, ready for a user message.
func openSession(path string) (*session, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	s := &session{file: file}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *session) load() error {
	data, err := io.ReadAll(s.file)
	if err != nil {
		return err
	}
	// Lines are only appended, so all that follows a torn one is suspect too.
	intact := 0
	for line := range bytes.Lines(data) {
		var m message
		if !bytes.HasSuffix(line, []byte("\n")) || json.Unmarshal(line, &m) != nil {
			break
		}
		if intact == 0 && m.Role != openai.ChatMessageRoleUser {
			return fmt.Errorf("%s was not written by the builtin worker", s.file.Name())
		}
		s.history = append(s.history, m)
		intact += len(line)
	}
	if err := s.file.Truncate(int64(intact)); err != nil {
		return err
	}
	return s.add(s.history.ending()...)
}

func (s *session) add(messages ...message) error {
	for _, m := range messages {
		if err := json.NewEncoder(s.file).Encode(m); err != nil {
			return fmt.Errorf("save the conversation: %w", err)
		}
		s.history = append(s.history, m)
	}
	return nil
}

func toolMessage(call openai.ToolCall, result string) message {
	return message{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: result}
}

// replayable returns a reply in a form that servers take back. They refuse
// their own empty messages, nameless calls and broken arguments.
func replayable(reply message) message {
	m := message{Role: openai.ChatMessageRoleAssistant, Content: reply.Content, ReasoningContent: reply.ReasoningContent}
	for _, call := range reply.ToolCalls {
		m.ToolCalls = append(m.ToolCalls, openai.ToolCall{
			ID:       call.ID,
			Type:     openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: cmp.Or(call.Function.Name, "unnamed"), Arguments: objectOrEmpty(call.Function.Arguments)},
		})
	}
	if len(m.ToolCalls) == 0 && strings.TrimSpace(m.Content) == "" {
		m.Content = "(no reply)"
	}
	return m
}

func isObject(arguments string) bool {
	return json.Valid([]byte(arguments)) && gjson.Parse(arguments).IsObject()
}

func objectOrEmpty(arguments string) string {
	if !isObject(arguments) {
		return "{}"
	}
	return arguments
}
