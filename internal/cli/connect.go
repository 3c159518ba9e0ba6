package cli

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/bmatcuk/doublestar/v4"
	"go.abhg.dev/komplete"

	"farm/farm"
	"farm/internal/mcp"
	"farm/internal/skill"
)

type skillCmd struct {
	Action string `arg:"" enum:"install,uninstall,doctor" help:"install, uninstall or doctor."`
	skill.Request
}

func (*skillCmd) Help() string {
	return example("farm skill install", "farm skill install --target claude --scope project", "farm skill doctor")
}

func (cmd *skillCmd) Run(c *console, project farm.Project) error {
	act := map[string]func(string, skill.Request) (skill.Report, error){"install": skill.Install, "uninstall": skill.Uninstall, "doctor": skill.Doctor}[cmd.Action]
	report, err := act(project.Root, cmd.Request)
	if err != nil {
		return err
	}
	err = show(c, report, func(r skill.Report) string {
		var rows [][]string
		for _, file := range r.Files {
			done := cmp.Or(map[string]string{"write": "written", "remove": "removed"}[file.Action], string(file.State))
			if r.DryRun && file.Action != "" {
				done = "would be " + done
			}
			rows = append(rows, []string{done, file.Path, strings.Join(file.Targets, ", ")})
		}
		return table(rows...) + labelled("problem", r.Problems)
	})
	if err == nil && len(report.Problems) > 0 {
		return exitStatus(1)
	}
	return err
}

type mcpCmd struct{}

func (*mcpCmd) Help() string {
	return example("claude mcp add -s user farm -- farm mcp", "codex mcp add farm -- farm mcp")
}

// mcpWait is just short of the shortest limit that a host puts on a call, which is OpenCode's minute.
const mcpWait = 50 * time.Second

func (*mcpCmd) Run(parsed *kong.Context, project farm.Project) error {
	return mcp.Serve(context.Background(), parsed.Model.Node, version(), func(ctx context.Context, call mcp.Call) ([]byte, bool) {
		ctx, cancel := context.WithTimeout(ctx, mcpWait)
		defer cancel()
		var out bytes.Buffer
		status := (&console{ctx: ctx, out: &out, json: true, relay: call.Progress}).main(slices.Insert(call.Args, 1, "--dir="+project.Root))
		return out.Bytes(), status == exitUsage
	})
}

type completionCmd struct{ komplete.Command }

func (*completionCmd) Help() string {
	return example(`eval "$(farm completion bash)"     # in ~/.bashrc; the same for zsh, after compinit`, "farm completion fish | source")
}

// complete answers a shell that asks for completions, and then exits. Otherwise it does nothing.
func complete(parser *kong.Kong) {
	komplete.Run(parser, komplete.WithPredictor("task", komplete.PredictFunc(predictTask)), komplete.WithTransformCompleted(func(words []string) []string {
		// komplete takes one word for a list, so it is not told of the tasks that are named already.
		if len(words) > 1 && (words[0] == "wait" || words[0] == "run") && !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }) {
			return words[:1]
		}
		return words
	}))
}

func predictTask(args komplete.Args) []string {
	project, err := farm.Open(".")
	if err != nil {
		return nil
	}
	var plans []string
	if slices.Contains(args.Completed, "run") {
		plans, _ = doublestar.Glob(os.DirFS(project.Root), "{"+args.Last+"*.toml,"+args.Last+"*/*.toml}") // What is no pattern completes to nothing.
	}
	return append(project.TaskNames(), plans...)
}
