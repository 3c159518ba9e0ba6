package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"farm/internal/text"
)

// maxOutputBytes bounds what one tool call shows the model, notes aside.
const maxOutputBytes = 16 << 10

type tool struct {
	name        string
	description string
	parameters  []parameter
	run         func(w *workspace, ctx context.Context, args gjson.Result) (string, error)
}

type parameter struct {
	name        string
	kind        string // a JSON Schema type; "string" for all that are required
	description string
	optional    bool
}

type toolResult struct {
	text   string
	failed bool
}

// tools lists what the model may call. Names and arguments follow pi's.
func tools() []tool {
	path := parameter{name: "path", kind: "string", description: "relative to the project"}
	return []tool{
		{"read", "Read a text file, or list a folder.", []parameter{
			path,
			{name: "offset", kind: "integer", description: "first line, from 1", optional: true},
			{name: "limit", kind: "integer", description: "number of lines", optional: true},
		}, (*workspace).read},
		{"search", "Find matching lines in the project's files.", []parameter{
			{name: "pattern", kind: "string", description: "POSIX extended regular expression"},
			{name: "path", kind: "string", description: "only this file, folder or glob", optional: true},
		}, (*workspace).search},
		{"edit", "Replace one piece of text in a file.", []parameter{
			path,
			{name: "oldText", kind: "string", description: "exact text that occurs once"},
			{name: "newText", kind: "string", description: "its replacement"},
		}, (*workspace).edit},
		{"write", "Create or overwrite a file.", []parameter{
			path,
			{name: "content", kind: "string", description: "the whole file"},
		}, (*workspace).write},
		{"bash", "Run a bash command in the project's folder, with no input.", []parameter{
			{name: "command", kind: "string", description: "the command"},
			{name: "timeout", kind: "integer", description: fmt.Sprintf("seconds, %.0f by default", defaultTimeout.Seconds()), optional: true},
		}, (*workspace).bash},
	}
}

func toolDefinitions() []openai.Tool {
	var definitions []openai.Tool
	for _, t := range tools() {
		properties, required := object{}, []string{}
		for _, p := range t.parameters {
			properties[p.name] = object{"type": p.kind, "description": p.description}
			if !p.optional {
				required = append(required, p.name)
			}
		}
		definitions = append(definitions, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
			Name:        t.name,
			Description: t.description,
			Parameters:  object{"type": "object", "properties": properties, "required": required},
		}})
	}
	return definitions
}

// call runs one tool. Whatever goes wrong becomes a result, for the model to
// put right.
func (w *workspace) call(ctx context.Context, call openai.FunctionCall) toolResult {
	output, err := w.dispatch(ctx, call)
	if err != nil {
		// An error may quote an argument, which has no bound.
		cause := text.Clip(err.Error(), maxErrorBytes)
		return toolResult{text: strings.TrimSpace(output + "\nError: " + cause), failed: true}
	}
	return toolResult{text: cmp.Or(output, "(no output)")}
}

func (w *workspace) dispatch(ctx context.Context, call openai.FunctionCall) (string, error) {
	var names []string
	for _, t := range tools() {
		if t.name != call.Name {
			names = append(names, t.name)
			continue
		}
		if !isObject(call.Arguments) {
			return "", fmt.Errorf("the arguments are not one complete JSON object: %s", text.Line(call.Arguments, 200))
		}
		args := gjson.Parse(call.Arguments)
		for _, p := range t.parameters {
			if !p.optional && args.Get(p.name).Type != gjson.String {
				return "", fmt.Errorf("%s needs the string argument %q (%s)", t.name, p.name, p.description)
			}
		}
		return t.run(w, ctx, args)
	}
	return "", fmt.Errorf("there is no tool %q; the tools are %s", call.Name, strings.Join(names, ", "))
}
