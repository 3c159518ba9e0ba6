// Package agent is the "builtin" worker: a small coding agent for any
// OpenAI-compatible endpoint. It reports in the JSON lines of pi's
// "--mode json", so that one reader serves both workers.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	openai "github.com/sashabaranov/go-openai"

	"farm/brief"
	"farm/internal/inbox"
	"farm/internal/text"
)

const (
	maxSteps = 100
	// A correction holds a whole brief, of up to 1 MiB, and the failure.
	maxBriefBytes = 2 << 20
)

// Job is one turn of the worker.
type Job struct {
	BaseURL   string `json:"base_url"`
	APIKeyEnv string `json:"api_key_env,omitempty"` // empty when the server needs no key
	Model     string `json:"model"`
	// Socket is a unix socket to dial in place of BaseURL's host.
	Socket string `json:"socket,omitempty"`
	Price  *Price `json:"price,omitempty"` // nil when unknown

	Root   string `json:"root"`
	Prompt string `json:"prompt"`
	// Session is the file that holds the conversation. It is created or continued.
	Session string `json:"session"`
	// Brief is always readable and Report always writable, also outside Root.
	// Both are absolute.
	Brief  string `json:"brief"`
	Report string `json:"report"`

	// Inbox has the messages that the model gets between its steps.
	Inbox inbox.Inbox `json:"inbox,omitempty"`

	Boundary brief.Boundary `json:"boundary"`
	// Protected files may not be written, whatever the boundary says. They are
	// absolute or relative to Root.
	Protected []string `json:"protected,omitempty"`
	ReadOnly  bool     `json:"read_only,omitempty"`
}

// Price is in USD per million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Run works on job until the model stops calling tools. As with pi, a turn
// that fails says so in its last message_end event. Run itself returns an error
// only when ctx ends or the events cannot be written.
func Run(ctx context.Context, job Job, events io.Writer) error {
	log := &eventLog{out: events, key: os.Getenv(job.APIKeyEnv), price: job.Price}
	err := work(ctx, job, log)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		log.failed(job.Model, err)
	}
	log.settled()
	return log.err
}

func work(ctx context.Context, job Job, log *eventLog) (err error) {
	model, err := newModel(job, log)
	if err != nil {
		return err
	}
	space, err := newWorkspace(job)
	if err != nil {
		return err
	}
	briefText, err := text.ReadFile(job.Brief, maxBriefBytes)
	if err != nil {
		return fmt.Errorf("read the brief: %w", err)
	}
	session, err := openSession(job.Session)
	if err != nil {
		return fmt.Errorf("open the conversation: %w", err)
	}
	defer func() { err = errors.Join(err, session.file.Close()) }()

	// Small models often skip a file that they are only told to read.
	prompt := fmt.Sprintf("%s\n\nThis is the text of %s:\n\n%s", job.Prompt, job.Brief, briefText)
	if err := session.add(message{Role: openai.ChatMessageRoleUser, Content: prompt}); err != nil {
		return err
	}
	return converse(ctx, model, space, session, job.Inbox, log)
}

// converse lets the model answer, and runs its tool calls, until it makes none.
func converse(ctx context.Context, model *model, space *workspace, session *session, messages inbox.Inbox, log *eventLog) error {
	for range maxSteps {
		reply, err := model.ask(ctx, &session.history)
		if err != nil {
			return err
		}
		log.replied(reply)
		if err := session.add(replayable(reply.message)); err != nil {
			return err
		}
		if len(reply.message.ToolCalls) == 0 {
			return nil
		}
		for _, call := range reply.message.ToolCalls {
			log.toolStarted(call)
			// Nothing more may change once the turn is stopped or nobody is listening.
			if err := errors.Join(ctx.Err(), log.err); err != nil {
				return err
			}
			result := space.call(ctx, call.Function)
			log.toolEnded(call, result)
			if err := session.add(toolMessage(call, result.text)); err != nil {
				return err
			}
		}
		if sent := messages.Take(); sent != "" {
			if err := session.add(message{Role: openai.ChatMessageRoleUser, Content: sent}); err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("the model was still calling tools after %d steps, the limit of one turn", maxSteps)
}

func systemPrompt(job Job) string {
	return fmt.Sprintf(`You are a coding agent in the project at %s. Paths are relative to that folder.
Do what the brief asks by calling the tools: text in a reply changes no file, and nobody will answer a question.
Read a file before you change it. Change only what the brief allows, also when you use bash.
Run the brief's acceptance command. Then write your report to %s and reply with one short sentence.`, job.Root, job.Report)
}
