package scripted

import "net/http"

var codexNotes = []string{
	"<environment_context>", "# AGENTS.md instructions", "<user_instructions>", "<skill>", "<turn_aborted>", "<hook_prompt",
}

// readResponses reads OpenAI's Responses protocol, which Codex speaks.
func readResponses(body requestBody) conversation {
	c := conversation{side: len(body.Tools) == 0 || body.Text.Format != nil}
	answering := false
	for _, m := range body.Input {
		fromModel := m.Role == "assistant" || m.Type == "function_call"
		switch {
		case fromModel && answering: // The text and the call of one answer are two items.
		case fromModel:
			c.addAnswer()
		case m.Type == "function_call_output":
			c.addToolResult(m.Output.text())
		case m.Role == "user":
			c.addUserText(m.Content.text(), codexNotes)
		default:
			c.addContext(m.Content.text())
		}
		answering = fromModel
	}
	return c
}

func writeResponses(w http.ResponseWriter, _ requestBody, step Step, at position) {
	var output []object
	if step.Say != "" || step.Tool == "" {
		output = append(output, object{"type": "message", "id": at.id("msg"), "role": "assistant", "content": []object{{"type": "output_text", "text": step.Say}}})
	}
	args := step.arguments()
	if step.Tool == shellTool {
		step.Tool, args["cmd"] = "exec_command", args["command"]
		delete(args, "command")
	}
	if step.Tool != "" {
		output = append(output, object{"type": "function_call", "call_id": at.id("call"), "name": step.Tool, "arguments": encode(args)})
	}

	events := []object{{"type": "response.created", "response": object{"id": at.id("resp")}}}
	for i, done := range output {
		events = append(events, object{"type": "response.output_item.done", "output_index": i, "item": done})
	}
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	writeEvents(w, append(events, object{"type": "response.completed", "response": object{"id": at.id("resp"), "usage": usage}}))
}
