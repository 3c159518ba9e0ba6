package farm

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"farm/internal/fault"
	"farm/pairs"
)

// The tokens of a usual run, by which prices are compared until the project has figures of its own.
const (
	usualInput  = 50_000
	usualOutput = 3_000
)

// bid is what a pass from one candidate is expected to cost.
type bid struct {
	worker pairs.Worker
	usd    float64
	why    string
}

// chooseWorker picks the candidate with the lowest expected cost per pass, and
// says why. A tie goes to the first in the user's file, so the choice is repeatable.
func (p Project) chooseWorker(config pairs.Config, spec Spec) (pairs.Worker, string, error) {
	if len(config.Candidates) == 0 {
		return pairs.Worker{}, "", fault.New("the worker auto has no candidates").
			WithHint("list them in %s:\n[auto]\n\"pi:zai/glm-5.3-flash\" = { input = 0.1, output = 0.4, tags = [\"go\"] }", pairs.UserFile())
	}
	past, err := p.pastRuns()
	if err != nil {
		return pairs.Worker{}, "", err
	}
	var bids []bid
	var passedOver []string
	for _, candidate := range config.Candidates {
		w, err := config.Worker(candidate.Worker)
		if spec.Workers = []pairs.Worker{w}; err == nil {
			err = checkCrew(spec)
		}
		if len(candidate.Tags) > 0 && !hasAll(candidate.Tags, spec.Tags) {
			err = fmt.Errorf("it is only for %s", strings.Join(candidate.Tags, ", "))
		}
		if err != nil {
			passedOver = append(passedOver, fmt.Sprintf("%s (%v)", candidate.Worker, err))
			continue
		}
		if price, listed := w.Config.Prices[w.Model]; listed && candidate.Price == nil {
			candidate.Price = &price
		}
		bids = append(bids, bidOf(w, candidate.Price, past, spec.Tags))
	}
	if len(bids) == 0 {
		return pairs.Worker{}, "", fault.New("no candidate under [auto] can take this task: %s", strings.Join(passedOver, "; ")).
			WithHint("change --tag, or add a candidate to %s", pairs.UserFile())
	}
	best := slices.MinFunc(bids, func(a, b bid) int { return cmp.Compare(a.usd, b.usd) })
	return best.worker, fmt.Sprintf("of %d, %s", len(bids), best.why), nil
}

func hasAll(tags, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(tag string) bool { return !slices.Contains(tags, tag) })
}

// pastRuns is the history that speaks of workers. A plan asks once for each of its tasks.
func (p Project) pastRuns() ([]record, error) {
	if p.past == nil {
		return p.history(time.Time{})
	}
	return p.past()
}

// WithFixedHistory returns the project with its history read at most once.
func (p Project) WithFixedHistory() Project {
	p.past = sync.OnceValues(p.pastRuns)
	return p
}

func bidOf(w pairs.Worker, price *pairs.Price, past []record, tags []string) bid {
	var own, alike []record
	input, output, counted := 0.0, 0.0, 0.0
	for _, rec := range past {
		// A missing key or a provider that is down says nothing of the model.
		if rec.Outcome == Stopped || rec.Outcome == Interrupted || rec.Outcome == WorkerError && rec.Usage.Output == 0 {
			continue
		}
		if !rec.Usage.Uncounted && rec.Usage.Input > 0 {
			input, output, counted = input+float64(rec.Usage.Input), output+float64(rec.Usage.Output), counted+1
		}
		if rec.Crew == w.String() {
			if own = append(own, rec); hasAll(rec.Tags, tags) {
				alike = append(alike, rec)
			}
		}
	}
	if len(alike) >= enoughRuns {
		own = alike
	}
	if counted == 0 {
		input, output, counted = usualInput, usualOutput, 1
	}
	f := figuresOf(w.String(), own)
	perRun := math.MaxFloat32 // An unknown price comes after every known one, and before a worker that never passes.
	if f.Runs >= enoughRuns && !f.usage.Unpriced {
		perRun = f.usage.USD / float64(f.Runs)
	} else if price != nil {
		perRun = (input*price.Input + output*price.Output) / counted / 1e6
	}
	switch {
	case f.Runs < enoughRuns:
		return bid{w, perRun, fmt.Sprintf("the cheapest by price, with %d runs to go by", f.Runs)}
	case f.Passed == 0:
		return bid{w, math.Inf(1), fmt.Sprintf("none of which has passed; this one failed %d runs", f.Runs)}
	}
	perPass := perRun * float64(f.Runs) / float64(f.Passed)
	if perRun == math.MaxFloat32 {
		return bid{w, perPass, fmt.Sprintf("the best pass rate, %d of %d runs, as no cost is known", f.Passed, f.Runs)}
	}
	return bid{w, perPass, fmt.Sprintf("the lowest cost per pass: $%.4f, with %d of %d runs passed", perPass, f.Passed, f.Runs)}
}
