package farm

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"farm/internal/fault"
	"farm/internal/worker"
	"farm/mux"
	"farm/pairs"
)

// Settings are the choices that a dispatch makes, and that a resume may make again.
type Settings struct {
	As          string         `placeholder:"HOST:MODEL" help:"Who is calling (also FARM_AS). Default: detected."`
	Worker      string         `placeholder:"CLI:MODEL" help:"Use this worker, whatever the pairs say; 'auto' picks the cheapest per pass."`
	Mux         string         `placeholder:"NAME" help:"Where to show the worker (also FARM_MUX). Default: the config, then detection, then none."`
	Rounds      *int           `placeholder:"N" help:"Corrections allowed, 0 to 3. Default: 3."`
	Timeout     *time.Duration `placeholder:"D" help:"Deadline of one worker turn. Default: 30m."`
	GateTimeout *time.Duration `placeholder:"D" help:"Deadline of one gate run. Default: 10m."`
	Tag         []string       `sep:"none" placeholder:"TAG" help:"A kind of work, for stats and for --worker auto. Repeats."`
	Budget      *float64       `placeholder:"USD" help:"Stop when the run's cost passes this."`
}

const maxRounds = 3

func (s Settings) check() error {
	switch {
	case s.Rounds != nil && (*s.Rounds < 0 || *s.Rounds > maxRounds):
		return fault.New("--rounds is %d, and must be 0 to %d", *s.Rounds, maxRounds).
			WithHint("after a failed run, `farm resume TASK --rounds N` gives more")
	case s.Timeout != nil && *s.Timeout <= 0, s.GateTimeout != nil && *s.GateTimeout <= 0:
		return fault.New("a timeout must be longer than zero").WithHint("write it as 90s, 30m or 2h")
	case s.Budget != nil && (!(*s.Budget > 0) || math.IsInf(*s.Budget, 0)):
		return fault.New("--budget must be a sum above zero").WithHint("write it in USD, such as 0.50")
	}
	return nil
}

// limit puts the limits that are set into spec.
func (s Settings) limit(spec *Spec) {
	if s.Timeout != nil {
		spec.Timeout = *s.Timeout
	}
	if s.GateTimeout != nil {
		spec.GateTimeout = *s.GateTimeout
	}
	if len(s.Tag) > 0 {
		spec.Tags = slices.Compact(slices.Sorted(slices.Values(s.Tag)))
	}
	if s.Budget != nil {
		spec.BudgetUSD = *s.Budget
	}
}

// pickWorkers returns the workers for a spec, the rule that chose them, and a line that explains the choice.
func (p Project) pickWorkers(config pairs.Config, spec Spec, flag string) (workers []pairs.Worker, rule pairs.Rule, choice string, err error) {
	if spec.Fleet != nil { // A name is all that travels.
		return []pairs.Worker{{CLI: cmp.Or(flag, machinesChoice)}}, rule, "each machine's own " + cmp.Or(flag, "pairs"), nil
	}
	rule, how := pairs.Rule{Orchestrator: spec.Host.String(), Workers: []string{flag}, Source: "--worker"}, "--worker"
	if flag == "" {
		if rule, err = config.Match(spec.Host); err != nil {
			return nil, rule, "", err
		}
		how = fmt.Sprintf("the pair %q (%s)", rule.Orchestrator, rule.Source)
	}
	var names []string
	for _, name := range rule.Workers {
		w, err := config.Worker(name)
		if name == pairs.Auto {
			var why string
			w, why, err = p.chooseWorker(config, spec)
			name = fmt.Sprintf("%s (auto: %s)", w, why)
		}
		if err != nil {
			return nil, rule, "", err
		}
		workers, names = append(workers, w), append(names, name)
	}
	return workers, rule, "worker " + strings.Join(names, ", then ") + ", by " + how, nil
}

// checkCrew refuses a spec whose workers may not, or cannot, work.
func checkCrew(spec Spec) error {
	if spec.Fleet != nil { // That is for the machine which takes the task.
		return nil
	}
	if spec.BudgetUSD > 0 && spec.external() {
		return fault.New("farm cannot know what an external worker costs").WithHint("drop --budget")
	}
	for _, w := range spec.Workers {
		driver := worker.For(w)
		if err := w.Permit(spec.Mux); err != nil {
			return err
		}
		if err := driver.Check(w, spec.Root); err != nil {
			return err
		}
		if spec.BudgetUSD > 0 && !driver.Metered(w) {
			return fault.New("the cost of worker %s cannot be known, so --budget cannot be kept", w).
				WithHint("drop --budget, or use pi, or builtin with the model's prices in %s", pairs.UserFile())
		}
	}
	return nil
}

// staff puts the mux and the workers into spec, and returns the line that explains the choice.
func (p Project) staff(spec *Spec, config pairs.Config, settings Settings) (choice string, err error) {
	if spec.Mux, err = mux.Choose(settings.Mux, config.Mux); err == nil {
		spec.Workers, _, choice, err = p.pickWorkers(config, *spec, settings.Worker)
	}
	return choice, err
}
