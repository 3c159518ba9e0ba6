package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

const (
	maxRetries   = 4
	firstBackOff = time.Second
	// A longer wait is better spent as a worker error, which can be resumed.
	maxRetryAfter = 2 * time.Minute
	// Enough to take the longest history down to its last step.
	maxHalvings = 10
)

// model is the endpoint, with its retries.
type model struct {
	name   string
	system message
	client *openai.Client
	log    *eventLog
}

type reply struct {
	message   message
	model     string
	usage     openai.Usage
	truncated bool
}

func (r reply) stopReason() string {
	switch {
	case len(r.message.ToolCalls) > 0:
		return "toolUse"
	case r.truncated:
		return "length"
	default:
		return "stop"
	}
}

func newModel(job Job, log *eventLog) (*model, error) {
	if base, err := url.Parse(job.BaseURL); err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, fmt.Errorf("base_url %q is not a URL such as http://localhost:11434/v1", job.BaseURL)
	}
	key := os.Getenv(job.APIKeyEnv)
	if job.APIKeyEnv != "" && key == "" {
		return nil, fmt.Errorf("the variable %s, named by api_key_env, is not set", job.APIKeyEnv)
	}
	config := openai.DefaultConfig(key)
	config.BaseURL = strings.TrimRight(job.BaseURL, "/")
	config.HTTPClient = newEndpoint(job.Socket)
	return &model{
		name:   job.Model,
		system: message{Role: openai.ChatMessageRoleSystem, Content: systemPrompt(job)},
		client: openai.NewClientWithConfig(config),
		log:    log,
	}, nil
}

// ask returns the model's next reply. It shrinks a history that is too long.
func (m *model) ask(ctx context.Context, past *history) (reply, error) {
	for past.size() > maxHistoryBytes {
		if !past.halve() {
			break
		}
	}
	for attempt := 1; ; attempt++ {
		answer, err := m.requestWithRetries(ctx, *past)
		if failure, ok := errors.AsType[*requestFailure](err); !ok || !failure.overflow {
			return answer, err
		}
		if attempt > maxHalvings || !past.halve() {
			return reply{}, fmt.Errorf("%w (nothing more can be left out: shorten the brief or give the model a larger context)", err)
		}
		m.log.retrying(attempt, maxHalvings, 0, err)
	}
}

func (m *model) requestWithRetries(ctx context.Context, past history) (reply, error) {
	for attempt := 1; ; attempt++ {
		answer, err := m.request(ctx, past)
		failure, ok := errors.AsType[*requestFailure](err)
		if !ok || !failure.transient || ctx.Err() != nil {
			return answer, err
		}
		if attempt > maxRetries {
			return reply{}, fmt.Errorf("%w (gave up after %d retries)", err, maxRetries)
		}
		delay := failure.delay(firstBackOff << (attempt - 1))
		if delay > maxRetryAfter {
			return reply{}, fmt.Errorf("%w (the server asks for a wait of %s)", err, delay.Round(time.Second))
		}
		m.log.retrying(attempt, maxRetries, delay, err)
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return reply{}, ctx.Err()
		}
	}
}

func (m *model) request(ctx context.Context, past history) (reply, error) {
	response, err := m.client.CreateChatCompletion(ctx, openai.ChatCompletionRequest{
		Model:    m.name,
		Messages: append([]message{m.system}, past...),
		Tools:    toolDefinitions(),
	})
	if err != nil {
		return reply{}, err
	}
	choice := response.Choices[0] // the endpoint refuses an answer without one
	if choice.FinishReason == openai.FinishReasonContentFilter {
		return reply{}, errors.New("the provider's content filter withheld the reply")
	}
	identify(choice.Message.ToolCalls)
	return reply{
		message:   choice.Message,
		model:     cmp.Or(response.Model, m.name),
		usage:     response.Usage,
		truncated: choice.FinishReason == openai.FinishReasonLength,
	}, nil
}

// identify gives each call an id of its own. Local servers may leave ids out or
// repeat them, and a result finds its call by id.
func identify(calls []openai.ToolCall) {
	taken := map[string]bool{"": true}
	for i := range calls {
		if taken[calls[i].ID] {
			calls[i].ID = rand.Text()[:9] // Mistral's chat template takes no other length
		}
		taken[calls[i].ID] = true
	}
}
