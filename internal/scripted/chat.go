package scripted

import (
	"fmt"
	"net/http"

	openai "github.com/sashabaranov/go-openai"
)

// readChat reads OpenAI's chat completions, which pi and the built-in agent speak.
func readChat(body requestBody) conversation {
	var c conversation
	for _, m := range body.Messages {
		switch m.Role {
		case openai.ChatMessageRoleUser:
			c.addPrompt(m.Content.text())
		case openai.ChatMessageRoleAssistant:
			c.addAnswer()
		case openai.ChatMessageRoleTool:
			c.addToolResult(m.Content.text())
		default:
			c.addContext(m.Content.text())
		}
	}
	return c
}

func writeChat(w http.ResponseWriter, body requestBody, step Step, at position) {
	if body.Stream {
		writeChatStream(w, body.Model, newChatAnswer(step, at))
		return
	}
	writeChatWhole(w, body.Model, newChatAnswer(step, at))
}

type chatAnswer struct {
	message openai.ChatCompletionMessage
	finish  openai.FinishReason
	usage   openai.Usage
}

func newChatAnswer(step Step, at position) chatAnswer {
	a := chatAnswer{
		message: openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: step.Say},
		finish:  openai.FinishReasonStop,
		usage:   openai.Usage{PromptTokens: InputTokens, CompletionTokens: OutputTokens, TotalTokens: InputTokens + OutputTokens},
	}
	if step.Tool == "" {
		return a
	}
	a.finish = openai.FinishReasonToolCalls
	a.message.ToolCalls = []openai.ToolCall{{
		Index:    new(0),
		ID:       at.id("call"),
		Type:     openai.ToolTypeFunction,
		Function: openai.FunctionCall{Name: step.Tool, Arguments: encode(step.arguments())},
	}}
	return a
}

func writeChatWhole(w http.ResponseWriter, model string, a chatAnswer) {
	writeJSON(w, http.StatusOK, object{
		"id": "scripted", "object": "chat.completion", "model": model, "usage": a.usage,
		"choices": []object{{"index": 0, "message": a.message, "finish_reason": a.finish}},
	})
}

func writeChatStream(w http.ResponseWriter, model string, a chatAnswer) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range []object{
		{"choices": []object{{"index": 0, "delta": a.message}}},
		{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": a.finish}}},
		{"choices": []object{}, "usage": a.usage},
	} {
		chunk["id"], chunk["object"], chunk["model"] = "scripted", "chat.completion.chunk", model
		_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(chunk))
	}
	_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
}
