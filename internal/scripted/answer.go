package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	openai "github.com/sashabaranov/go-openai"
)

// Every answer reports this usage, so that tests can predict sums and costs.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

type object = map[string]any

type answer struct {
	message openai.ChatCompletionMessage
	finish  openai.FinishReason
	usage   openai.Usage
}

func newAnswer(step Step, at position) answer {
	a := answer{
		message: openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: step.Say},
		finish:  openai.FinishReasonStop,
		usage:   openai.Usage{PromptTokens: InputTokens, CompletionTokens: OutputTokens, TotalTokens: InputTokens + OutputTokens},
	}
	if step.Tool == "" {
		return a
	}
	arguments := []byte("{}")
	if step.Args != nil {
		arguments, _ = json.Marshal(step.Args) // a map of strings always encodes
	}
	a.finish = openai.FinishReasonToolCalls
	a.message.ToolCalls = []openai.ToolCall{{
		Index:    new(0),
		ID:       fmt.Sprintf("call_%d_%d", at.userTurns, at.answers),
		Type:     openai.ToolTypeFunction,
		Function: openai.FunctionCall{Name: step.Tool, Arguments: string(arguments)},
	}}
	return a
}

func writeWhole(w http.ResponseWriter, model string, a answer) {
	writeJSON(w, http.StatusOK, object{
		"id": "scripted", "object": "chat.completion", "model": model, "usage": a.usage,
		"choices": []object{{"index": 0, "message": a.message, "finish_reason": a.finish}},
	})
}

func writeStream(w http.ResponseWriter, model string, a answer) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range []object{
		{"choices": []object{{"index": 0, "delta": a.message}}},
		{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": a.finish}}},
		{"choices": []object{}, "usage": a.usage},
	} {
		chunk["id"], chunk["object"], chunk["model"] = "scripted", "chat.completion.chunk", model
		data, _ := json.Marshal(chunk) // strings and numbers always encode
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	}
	_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
}

func writeError(w http.ResponseWriter, status int, message string) {
	// A client that honours this retries at once, which keeps tests quick.
	w.Header().Set("Retry-After", "0")
	writeJSON(w, status, object{"error": object{"message": cmp.Or(message, http.StatusText(status))}})
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
}
