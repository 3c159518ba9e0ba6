package pairs

import (
	"maps"
	"slices"
	"strings"

	"farm/internal/fault"
)

// AgentCLIs are the coding agents that farm knows by name.
var AgentCLIs = []string{
	"pi", "claude", "codex", "opencode", "aider", "gemini", "qwen", "grok", "kimi", "cursor-agent", "hermes", "openclaw",
}

const builtin = "builtin"

// drivenWorkers need no command from the user.
var drivenWorkers = []string{"pi", "claude", "codex", builtin}

func knownWorkers() []string { return append(slices.Clone(AgentCLIs), builtin) }

// Worker is a CLI and a model, with all that is needed to start them.
type Worker struct {
	CLI    string       `json:"cli"`
	Model  string       `json:"model"` // empty for the CLI's own default
	Config WorkerConfig `json:"config"`
}

func (w Worker) String() string { return joinSpec(w.CLI, w.Model) }

// Worker resolves "cli" or "cli:model", and refuses one that could not run as
// written.
func (c Config) Worker(spec string) (Worker, error) {
	cli, model, problem := splitWorker(spec)
	if problem != nil {
		return Worker{}, problem
	}
	if _, configured := c.Workers[cli]; !configured {
		cli = strings.ToLower(cli)
	}
	w := Worker{CLI: cli, Model: model, Config: c.Workers[cli]}
	switch {
	case w.Config.Command != nil:
		problem = w.checkCommand()
	case cli == builtin:
		problem = w.checkBuiltin()
	case slices.Contains(drivenWorkers, cli):
	case slices.Contains(AgentCLIs, cli):
		problem = fault.New("farm has no driver for %s, so it needs a command from you", cli).
			WithHint(`add [workers.%s] with command = [%q, ..., "{prompt}"] to %s`, cli, cli, UserFile())
	default:
		known := slices.AppendSeq(knownWorkers(), maps.Keys(c.Workers))
		slices.Sort(known)
		problem = fault.New("unknown worker %s", quote(cli)).WithHint("%s", Suggest(cli, slices.Compact(known)))
	}
	if problem != nil {
		return Worker{}, problem
	}
	return w, nil
}

func splitWorker(spec string) (cli, model string, problem *fault.Error) {
	cli, model, ok := splitSpec(spec)
	if !ok || strings.Contains(model, wildcard) {
		return "", "", fault.New("%s is not a worker", quote(spec)).
			WithHint("write cli or cli:model, as in pi:zai/glm-5.3-flash")
	}
	return cli, model, nil
}

func (w Worker) checkCommand() *fault.Error {
	takesModel := slices.ContainsFunc(w.Config.Command, func(arg string) bool { return strings.Contains(arg, "{model}") })
	if takesModel && w.Model == "" {
		return fault.New("the command of worker %s uses {model}, and no model was given", w.CLI).
			WithHint("name the worker as %s:MODEL", w.CLI)
	}
	if !takesModel && w.Model != "" {
		return fault.New("the command of worker %s has no {model}, so it would not run %s", w.CLI, w.Model).
			WithHint("name the worker as plain %s, or add {model} to its command in %s", w.CLI, UserFile())
	}
	return nil
}

func (w Worker) checkBuiltin() *fault.Error {
	if w.Model == "" {
		return fault.New("the builtin worker needs a model").WithHint("name it as builtin:MODEL")
	}
	if w.Config.BaseURL == "" {
		return fault.New("the builtin worker needs an endpoint").
			WithHint(`add [workers.builtin] with base_url = "http://localhost:11434/v1", or your provider's, to %s`, UserFile())
	}
	return nil
}

// mustBeSeen reports whether the worker stops at approval prompts, which only
// a person may answer.
func (w Worker) mustBeSeen() bool {
	return w.Config.Command == nil && (w.CLI == "claude" || w.CLI == "codex")
}

func redLine(cli string) string {
	return cli + " works only where you can see and answer its approval prompts, and farm never skips them"
}

// Muxes lists where the worker may work; nil means anywhere.
func (w Worker) Muxes() []string {
	if w.Config.Mux == nil && w.mustBeSeen() {
		return []string{"herdr"}
	}
	return w.Config.Mux
}

// Permit refuses a mux that the worker may not work in.
func (w Worker) Permit(mux string) error {
	allowed := w.Muxes()
	if allowed == nil || slices.Contains(allowed, mux) {
		return nil
	}
	places := strings.Join(allowed, " or ")
	if w.mustBeSeen() && mux == headless {
		return fault.New("%s cannot work headless: %s", w, redLine(w.CLI)).
			WithHint("run farm inside %s, or choose a headless worker with --worker pi", places)
	}
	reason := "your configuration allows only " + places
	if w.Config.Mux == nil {
		reason = redLine(w.CLI) + "; by default that is a herdr pane"
	}
	return fault.New("%s may not work in mux %s: %s", w, mux, reason).
		WithHint(`use --mux %s, or set mux = ["%s", %q] under [workers.%s] in %s`,
			allowed[0], strings.Join(allowed, `", "`), mux, w.CLI, UserFile())
}

// ForTurn picks the worker of a round, 0 being the first turn, in a run that
// allows rounds corrections. The later workers take the last turns, one each.
func ForTurn(workers []Worker, round, rounds int) Worker {
	if round == 0 {
		return workers[0]
	}
	turnsLeft := max(rounds-round, 0)
	return workers[max(len(workers)-1-turnsLeft, 0)]
}
