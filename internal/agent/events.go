package agent

import (
	"encoding/json"
	"io"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"farm/internal/text"
)

const (
	maxErrorBytes = 1000
	// Shorter keys are placeholders for local servers, such as "x" or "ollama".
	// Hiding those would garble the log.
	minSecretBytes = 8
)

type object = map[string]any

// eventLog writes the subset of pi's JSON events that farm reads.
type eventLog struct {
	out   io.Writer
	key   string
	price *Price
	err   error // the first failed write
}

func (l *eventLog) replied(r reply) {
	message := assistantEvent(r.model, r.stopReason(), l.hideKey(r.message.Content))
	if input, output := r.usage.PromptTokens, r.usage.CompletionTokens; input+output > 0 {
		usage := object{"input": input, "output": output}
		if l.price != nil {
			usage["cost"] = object{"total": (float64(input)*l.price.Input + float64(output)*l.price.Output) / 1e6}
		}
		message["usage"] = usage
	}
	l.write(object{"type": "message_end", "message": message})
}

func (l *eventLog) failed(model string, err error) {
	message := assistantEvent(model, "error", "")
	message["errorMessage"] = l.errorLine(err)
	l.write(object{"type": "message_end", "message": message})
}

func (l *eventLog) toolStarted(call openai.ToolCall) {
	l.write(object{
		"type": "tool_execution_start", "toolCallId": call.ID, "toolName": l.hideKey(call.Function.Name),
		"args": json.RawMessage(objectOrEmpty(l.hideKey(call.Function.Arguments))),
	})
}

func (l *eventLog) toolEnded(call openai.ToolCall, result toolResult) {
	l.write(object{
		"type": "tool_execution_end", "toolCallId": call.ID, "toolName": l.hideKey(call.Function.Name),
		"isError": result.failed, "result": object{"content": textParts(l.hideKey(result.text))},
	})
}

func (l *eventLog) retrying(attempt, maxAttempts int, delay time.Duration, cause error) {
	l.write(object{
		"type": "auto_retry_start", "attempt": attempt, "maxAttempts": maxAttempts,
		"delayMs": delay.Milliseconds(), "errorMessage": l.errorLine(cause),
	})
}

func (l *eventLog) settled() {
	l.write(object{"type": "agent_settled", "aborted": false})
}

func (l *eventLog) write(event object) {
	if l.err == nil {
		l.err = json.NewEncoder(l.out).Encode(event)
	}
}

func (l *eventLog) errorLine(err error) string {
	return text.Line(l.hideKey(err.Error()), maxErrorBytes)
}

// hideKey is needed because servers quote a key that they refuse, and a
// project file may hold it.
func (l *eventLog) hideKey(s string) string {
	if len(l.key) < minSecretBytes {
		return s
	}
	return strings.ReplaceAll(s, l.key, "[key]")
}

func assistantEvent(model, stopReason, said string) object {
	return object{"role": "assistant", "provider": "", "model": model, "stopReason": stopReason, "content": textParts(said)}
}

func textParts(s string) []object {
	if s == "" {
		return []object{}
	}
	return []object{{"type": "text", "text": s}}
}
