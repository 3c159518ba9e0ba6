package farm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"farm/internal/fault"
	"farm/internal/worker"
	"farm/mux"
	"farm/pairs"
)

// PreflightRequest asks whether a dispatch could work here.
type PreflightRequest struct {
	As     string `placeholder:"HOST:MODEL" help:"Who is calling (also FARM_AS). Default: detected."`
	Worker string `placeholder:"CLI:MODEL" help:"Check this worker, whatever the pairs say."`
	Mux    string `placeholder:"NAME" help:"Check this mux."`
	Deep   bool   `help:"Also start each CLI, to check its version and the pairs' models."`
}

// Preflight is what farm finds on this machine.
type Preflight struct {
	OK   bool       `json:"ok"`
	Mux  string     `json:"mux"`
	Host pairs.Host `json:"host"`
	// Pair is the rule that a dispatch would use, or nil if it could not work.
	Pair     *pairs.Rule  `json:"pair"`
	Pairs    []pairs.Rule `json:"pairs"`
	CLIs     []CLI        `json:"clis"`
	Warnings []string     `json:"warnings"`
	// Error says what is missing, and how to get it.
	*fault.Error
}

// CLI is one agent program.
type CLI struct {
	Name  string `json:"name"`
	Found bool   `json:"found"`
	Path  string `json:"path"`
	// Usable says that it may work in the mux that was found.
	Usable bool `json:"usable"`
	// Where lists the muxes in which it may work.
	Where   []string `json:"where"`
	Note    string   `json:"note,omitempty"`
	Version string   `json:"version,omitempty"`
}

// Preflight looks for a mux, the agent CLIs and a usable pair.
func (p Project) Preflight(ctx context.Context, q PreflightRequest) (Preflight, error) {
	config, err := pairs.Load(p.Root)
	if err != nil {
		return Preflight{}, err
	}
	found := Preflight{Pairs: config.Rules, Warnings: []string{}}
	if found.Host, err = pairs.ResolveHost(q.As); err != nil {
		return Preflight{}, err
	}
	var muxErr error
	found.Mux, muxErr = mux.Choose(q.Mux, config.Mux)
	for _, name := range pairs.AgentCLIs {
		found.CLIs = append(found.CLIs, findCLI(config, name, found.Mux))
	}
	check := func(flag string) (pairs.Rule, error) {
		spec := Spec{Root: p.Root, Mux: found.Mux, Host: found.Host}
		workers, rule, _, err := p.pickWorkers(config, spec, flag)
		spec.Workers = workers
		return rule, cmp.Or(err, checkCrew(spec))
	}
	rule, err := check(q.Worker)
	for _, other := range config.Rules {
		for _, name := range other.Workers {
			if _, problem := check(name); problem != nil && other.Orchestrator != rule.Orchestrator {
				found.warn("the pair %q cannot work here: %v", other.Orchestrator, problem)
			}
		}
	}
	found.warnOfSurroundings()
	err = cmp.Or(p.checkAccess(), muxErr, err)
	if q.Deep {
		err = cmp.Or(err, found.deepen(ctx, rule))
	}
	if _, missing := exec.LookPath("git"); missing != nil {
		err = fault.New("git is not on PATH").WithHint("install git 2.39 or later")
	}
	if found.OK = err == nil; found.OK {
		found.Pair = &rule
	} else {
		found.Error = Explain(err)
	}
	return found, nil
}

func (f *Preflight) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

func (f *Preflight) cli(name string) CLI {
	return f.CLIs[slices.IndexFunc(f.CLIs, func(c CLI) bool { return c.Name == name })]
}

func (f *Preflight) warnOfSurroundings() {
	if f.Mux == mux.Herdr {
		f.Warnings = append(f.Warnings, mux.HerdrWarnings(slices.Collect(maps.Keys(worker.Installs)))...)
	}
	if os.Getenv("TMUX") != "" && mux.Detect() == mux.None {
		f.warn("TMUX is set, but its server does not answer")
	}
	if f.cli("claude").Usable && os.Getenv("ANTHROPIC_API_KEY") != "" {
		f.warn("ANTHROPIC_API_KEY is set, so a claude worker may bill that key and not a subscription")
	}
}

func findCLI(config pairs.Config, name, muxName string) CLI {
	cli := CLI{Name: name, Where: []string{}}
	cli.Path, _ = exec.LookPath(name) // It is empty where there is none.
	cli.Found = cli.Path != ""
	w := pairs.Worker{CLI: name, Config: config.Workers[name]}
	if _, driven := worker.Installs[name]; !driven && len(w.Config.Command) == 0 {
		cli.Note = fmt.Sprintf("needs a command under [workers.%s] in the user's config", name)
		return cli
	}
	if cli.Where = w.Muxes(); cli.Where == nil {
		cli.Where = pairs.Muxes
	}
	cli.Usable = cli.Found && w.Permit(muxName) == nil
	return cli
}

// deepen starts the CLIs. It returns what keeps the chosen rule from working.
func (f *Preflight) deepen(ctx context.Context, chosen pairs.Rule) error {
	problems := make([]error, len(f.CLIs))
	var models []string
	var asking sync.WaitGroup
	for i := range f.CLIs {
		if cli := &f.CLIs[i]; cli.Found {
			asking.Go(func() { cli.Version, problems[i] = worker.Version(ctx, cli.Name) })
		}
	}
	if f.cli("pi").Found {
		models = worker.PiModels(ctx)
	}
	asking.Wait()

	var fatal error
	report := func(problem error, inChosen bool) {
		if inChosen && fatal == nil {
			fatal = problem
		} else {
			f.warn("%v", problem)
		}
	}
	for i, problem := range problems {
		if problem != nil {
			report(problem, slices.ContainsFunc(chosen.Workers, func(w string) bool { return strings.HasPrefix(w+":", f.CLIs[i].Name+":") }))
		}
	}
	checked := map[string]bool{}
	for _, rule := range append([]pairs.Rule{chosen}, f.Pairs...) {
		for _, name := range rule.Workers {
			cli, model, _ := strings.Cut(name, ":")
			if cli != "pi" || !f.cli("pi").Found || checked[name] {
				continue
			}
			checked[name] = true
			if problem := worker.CheckPiModel(model, models); problem != nil {
				report(problem, slices.Contains(chosen.Workers, name))
			}
		}
	}
	return fatal
}
