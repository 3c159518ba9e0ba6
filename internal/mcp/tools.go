package mcp

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"farm/internal/fault"
	"farm/pairs"
)

// tool offers a command with some of its flags. None of these can define a
// worker, loosen the red line or give a plan's approval.
type tool struct {
	name, description string
	// explained flags bring their help. The others are explained by another tool, or by their names.
	explained, others string
	readOnly          bool
}

var tools = []tool{
	{name: "preflight", description: "Show which worker a dispatch would use, or what is missing.", explained: "as", others: "worker deep", readOnly: true},
	{
		name: "dispatch",
		description: "Hand one task to a worker, rerun its acceptance command, send failures back, and return the verdict. " +
			"Give goal, allow and accept (red before the work), or only task to use .farm/TASK-brief.md.",
		explained: "task goal context allow deny accept as worker rounds timeout budget holdout worktree read-only external fresh tag thread wait",
		others:    "gate-timeout no-baseline lang force mux detach dry-run",
	},
	{name: "wait", description: "Wait for the verdict of tasks or a plan. Returns running after 50 s: call it again.", explained: "any pattern", others: "task wait all", readOnly: true},
	{name: "status", description: "List tasks with their state and next step.", others: "task all grep", readOnly: true},
	{name: "peek", description: "Show a worker's screen, or the end of its log.", others: "task lines", readOnly: true},
	{name: "send", description: "Give a running worker a message, or with all every one.", others: "task text all dry-run"},
	{name: "gate", description: "Judge a task's tree again with its frozen command. Ends an external worker's turn.", others: "task wait"},
	{name: "diff", description: "Show a run's changes, cut to 64 KB.", explained: "stat round", others: "task", readOnly: true},
	{name: "stop", description: "End a run and its processes. The files stay as they are.", others: "task"},
	{name: "resume", description: "Go on with a run that did not pass. rounds gives that many more corrections.", explained: "allow mine", others: "task rounds worker timeout budget wait"},
	{
		name: "run", description: "Run a plan's tasks in parallel copies, and land those that pass together. The same call goes on after a stop.",
		explained: "plan jobs no-land", others: "as worker budget tag fresh all dry-run wait detach",
	},
	{name: "stats", description: "Pass rate and cost per pass of each worker, with advice.", explained: "since by", readOnly: true},
}

func (t tool) annotations() *sdk.ToolAnnotations {
	if !t.readOnly {
		return nil
	}
	return &sdk.ToolAnnotations{ReadOnlyHint: true}
}

// boundTool is a tool with its command's flags and arguments, by their names in JSON.
type boundTool struct {
	tool
	values     map[string]*kong.Value
	positional []*kong.Value
}

// dirName stands for -C.
const dirName = "dir"

func jsonName(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

func (t tool) bind(commands *kong.Node) boundTool {
	command := commands.Children[slices.IndexFunc(commands.Children, func(c *kong.Node) bool { return c.Name == t.name })]
	values := slices.Clone(command.Positional)
	for _, flag := range command.Flags {
		values = append(values, flag.Value)
	}
	bound := boundTool{tool: t, values: map[string]*kong.Value{}, positional: command.Positional}
	for name := range strings.FieldsSeq(t.explained + " " + t.others) {
		bound.values[jsonName(name)] = values[slices.IndexFunc(values, func(v *kong.Value) bool { return v.Name == name })]
	}
	return bound
}

type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

func (t boundTool) schema() schema {
	object := schema{Type: "object", Properties: map[string]schema{dirName: {Type: "string"}}}
	if t.name == "dispatch" {
		object.Properties[dirName] = schema{Type: "string", Description: "The project's folder. Default: the server's."}
	}
	for name, value := range t.values {
		property := schemaOf(value.Target.Type())
		if slices.Contains(strings.Fields(t.explained), value.Name) {
			property.Description = strings.TrimSuffix(value.Help, " Repeats.")
		}
		if name == "wait" && property.Description != "" {
			property.Description = "Return running after this long, such as 20s. At most 50s."
		}
		if object.Properties[name] = property; value.Required {
			object.Required = append(object.Required, name)
		}
	}
	return object
}

func schemaOf(goType reflect.Type) schema {
	switch goType.Kind() {
	case reflect.Pointer:
		return schemaOf(goType.Elem())
	case reflect.Slice:
		return schema{Type: "array", Items: new(schemaOf(goType.Elem()))}
	case reflect.Bool:
		return schema{Type: "boolean"}
	case reflect.Int:
		return schema{Type: "integer"}
	case reflect.Float64:
		return schema{Type: "number"}
	default: // Durations are written as text too.
		return schema{Type: "string"}
	}
}

// arguments turns a call into a command line, in which no value can pass for a flag.
func (t boundTool) arguments(encoded []byte, host string) ([]string, error) {
	args := []string{t.name, "--json"}
	positional := map[*kong.Value][]string{}
	given := gjson.ParseBytes(encoded).Map()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := t.values[jsonName(name)]
		if value == nil && name != dirName {
			return nil, fault.New("%s has no argument %q", t.name, name).WithHint("%s", pairs.Suggest(name, slices.Sorted(maps.Keys(t.values))))
		}
		items := given[name].Array() // one item for a single value, and none for null
		if given[name].IsObject() || len(items) > 1 && (value == nil || !value.IsSlice()) {
			return nil, fault.New("%s takes one plain value", name)
		}
		for _, item := range items {
			switch {
			case value == nil:
				args = append(args, "--dir="+item.String())
			case value.Flag == nil:
				positional[value] = append(positional[value], item.String())
			case !value.IsBool() || item.Type != gjson.False:
				args = append(args, "--"+value.Name+"="+item.String())
			}
		}
	}
	if t.values["as"] != nil && given["as"].String() == "" && host != "" && os.Getenv("FARM_AS") == "" {
		args = append(args, "--as="+host)
	}
	if t.name == "send" && given["all"].Bool() == (given["task"].String() != "") { // On a command line, the one would pass for the other.
		return nil, fault.New("send takes either task or all")
	}
	args = append(args, "--")
	for _, value := range t.positional {
		args = append(args, positional[value]...)
	}
	return args, nil
}
