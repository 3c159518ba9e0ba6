// Package mcp serves farm's commands as tools over the Model Context Protocol.
//
// A tool is a command: its arguments are the command's flags, and its result is
// what the command prints under --json. So the two cannot drift apart.
package mcp

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"

	"github.com/alecthomas/kong"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"farm/farm"
	"farm/internal/fault"
)

// Call is one use of a tool.
type Call struct {
	Args     []string
	Progress func(line string)
}

// Command runs farm with a call's arguments, and returns its JSON and whether that is an error.
type Command func(ctx context.Context, call Call) (result []byte, failed bool)

const instructions = "farm hands a coding task to a cheap worker model and checks the work itself. Only the outcome `passed` means done. " +
	"`running` means call wait. Never answer a `needs_approval` for the user."

// Serve answers on stdin and stdout until the client goes.
func Serve(ctx context.Context, commands *kong.Node, version string, run Command) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "farm", Version: version}, &sdk.ServerOptions{Instructions: instructions})
	for _, t := range tools {
		bound := t.bind(commands)
		server.AddTool(&sdk.Tool{
			Name: t.name, Description: t.description, InputSchema: bound.schema(), Annotations: t.annotations(),
		}, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			args, err := bound.arguments(request.Params.Arguments, hostOf(request.ClientInfo()))
			if err != nil {
				return result(farm.Encode(fault.From(err)), true), nil
			}
			return result(run(ctx, Call{Args: args, Progress: progressOf(ctx, request)})), nil
		})
	}
	return server.Run(ctx, &sdk.StdioTransport{})
}

func result(encoded []byte, failed bool) *sdk.CallToolResult {
	line := strings.TrimSuffix(string(encoded), "\n")
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: line}}, StructuredContent: json.RawMessage(line), IsError: failed}
}

func progressOf(ctx context.Context, request *sdk.CallToolRequest) func(string) {
	token := request.Params.GetProgressToken()
	var sent atomic.Int64
	return func(line string) {
		if token != nil {
			// A client that has gone shows in the result's own delivery.
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Message: line, Progress: float64(sent.Add(1))})
		}
	}
}

// hostOf names the caller by its client, as Codex gives its servers none of its variables.
func hostOf(client *sdk.Implementation) string {
	for _, host := range []string{"claude", "codex", "opencode"} {
		if client != nil && strings.Contains(strings.ToLower(client.Name), host) {
			return host
		}
	}
	return ""
}
