package scripted

import (
	"crypto/rand"
	"maps"
	"net/http"
)

var claudeNotes = []string{
	"<system-reminder>", "<command-", "<local-command-", "<task-notification>",
	"[Request interrupted by user", "Stop hook feedback:",
}

// readMessages reads Anthropic's protocol, which Claude Code speaks.
func readMessages(body requestBody) conversation {
	c := conversation{side: len(body.Tools) == 0}
	for _, m := range body.Messages {
		if m.Role == "assistant" {
			c.addAnswer()
			continue
		}
		// One message may join tool results, notes and prompts.
		for _, part := range m.Content {
			switch {
			case part.Type == "tool_result":
				c.addToolResult(part.Content.text())
			case m.Role == "user":
				c.addUserText(part.Text, claudeNotes)
			default:
				c.addContext(part.Text)
			}
		}
	}
	return c
}

func writeMessages(w http.ResponseWriter, body requestBody, step Step, at position) {
	blocks, stop := []object{}, "end_turn"
	if step.Say != "" || step.Tool == "" {
		blocks = append(blocks, object{"type": "text", "text": step.Say})
	}
	if step.Tool == shellTool {
		// Further arguments are for Codex, and Claude would refuse them.
		step.Tool, step.Args = "Bash", map[string]string{"command": step.Args["command"]}
	}
	if step.Tool != "" {
		blocks, stop = append(blocks, object{"type": "tool_use", "id": at.id("toolu"), "name": step.Tool, "input": step.arguments()}), "tool_use"
	}
	message := object{
		// Claude joins answers that share an id, and counts their usage once.
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": body.Model, "content": blocks, "stop_reason": stop,
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens},
	}
	if !body.Stream {
		writeJSON(w, http.StatusOK, message)
		return
	}

	message["content"], message["stop_reason"] = []object{}, nil
	events := []object{{"type": "message_start", "message": message}}
	for i, block := range blocks {
		events = append(events, blockEvents(i, block)...)
	}
	writeEvents(w, append(events,
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": message["usage"]},
		object{"type": "message_stop"}))
}

// blockEvents starts a block empty, since clients take its content only from deltas.
func blockEvents(index int, block object) []object {
	start, delta := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": block["text"]}
	if block["type"] == "tool_use" {
		start, delta = maps.Clone(block), object{"type": "input_json_delta", "partial_json": encode(block["input"])}
		start["input"] = object{}
	}
	return []object{
		{"type": "content_block_start", "index": index, "content_block": start},
		{"type": "content_block_delta", "index": index, "delta": delta},
		{"type": "content_block_stop", "index": index},
	}
}
