package farm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"farm/internal/fault"
	"farm/internal/journal"
	"farm/internal/worker"
)

// record is what a run that has ended adds to the project's history. It outlives `farm clean`.
type record struct {
	Entry
	// Crew is the worker as it was asked for, with those that took over from it. It is empty where none had a turn.
	Crew        string       `json:"crew,omitempty"`
	Outcome     Outcome      `json:"outcome,omitempty"`
	Tags        []string     `json:"tags,omitempty"`
	Usage       worker.Usage `json:"usage"`
	GateSeconds float64      `json:"gate_seconds,omitempty"`
	Asked       bool         `json:"asked,omitempty"`
}

func (r *Run) summary() record {
	rec := record{Entry: r.entry(), Crew: strings.Join(r.crew, ", then "), Tags: r.Tags, Usage: r.usage, Asked: r.everAsked}
	if r.verdict != nil {
		rec.Outcome = r.verdict.Outcome
	}
	if r.passed && r.checkOnly { // What a later check finds says nothing of the worker.
		rec.Outcome = Passed
	}
	if r.lastGate != nil {
		rec.GateSeconds = r.lastGate.Seconds
	}
	return rec
}

// history returns the last record of each run in which a worker had a turn, from the newest.
func (p Project) history(since time.Time) ([]record, error) {
	all, _, err := journal.Read[record](p.endedFile(), 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	records, seen := make([]record, 0, len(all)), make(map[string]bool, len(all))
	for _, rec := range slices.Backward(all) {
		if !seen[rec.Run] && rec.Crew != "" && !rec.LastActivity.Before(since) {
			records = append(records, rec)
		}
		seen[rec.Run] = true
	}
	return records, nil
}

// StatsRequest asks how workers have done.
type StatsRequest struct {
	Since string `placeholder:"D" help:"Only runs that ended within this time, such as 12h or 7d."`
	By    string `enum:"worker,tag,task,machine" default:"worker" help:"Group by worker, tag, task or machine."`
}

// Stats is the figures of a project's runs.
type Stats struct {
	By string `json:"by"`
	// Groups start with the largest.
	Groups []Figures `json:"groups"`
	Advice []string  `json:"advice"`
}

// Figures sum up a group of runs. Those per pass count what the failed runs took
// too, and are nil where there is no pass or a part is unknown.
type Figures struct {
	Name            string   `json:"name"`
	Runs            int      `json:"runs"`
	Passed          int      `json:"passed"`
	PassRate        float64  `json:"pass_rate"`
	FirstTryRate    float64  `json:"first_try_rate"`
	Corrections     float64  `json:"corrections_per_run"`
	OutOfBoundsRate float64  `json:"out_of_bounds_rate"`
	SecondsPerPass  *float64 `json:"seconds_per_pass"`
	TokensPerPass   *float64 `json:"tokens_per_pass"`
	CostPerPassUSD  *float64 `json:"cost_per_pass_usd"`

	usage worker.Usage
	asked int
}

func figuresOf(name string, records []record) Figures {
	f := Figures{Name: name, Runs: len(records)}
	var firstTries, corrections, strays int
	var seconds float64
	for _, rec := range records {
		f.usage, seconds, corrections = f.usage.Plus(rec.Usage), seconds+rec.Seconds, corrections+rec.Round
		if rec.Outcome == Passed {
			if f.Passed++; rec.Round == 0 {
				firstTries++
			}
		}
		if rec.Outcome == OutOfBounds {
			strays++
		}
		if rec.Asked {
			f.asked++
		}
	}
	perRun := func(n int) float64 { return math.Round(1000*float64(n)/float64(max(f.Runs, 1))) / 1000 }
	perPass := func(total float64, unknown bool) *float64 {
		if unknown || f.Passed == 0 {
			return nil
		}
		return new(math.Round(1e6*total/float64(f.Passed)) / 1e6)
	}
	f.PassRate, f.FirstTryRate, f.Corrections, f.OutOfBoundsRate = perRun(f.Passed), perRun(firstTries), perRun(corrections), perRun(strays)
	f.SecondsPerPass, f.TokensPerPass = perPass(seconds, false), perPass(float64(f.usage.Input+f.usage.Output), f.usage.Uncounted)
	f.CostPerPassUSD = perPass(f.usage.USD, f.usage.Unpriced)
	return f
}

func grouped(records []record, by string) map[string][]record {
	groups := map[string][]record{}
	for _, rec := range records {
		names := []string{rec.Crew}
		switch {
		case by == "task":
			names = []string{rec.Task}
		case by == "machine":
			names = []string{cmp.Or(rec.Machine, "(this one)")}
		case by == "tag" && len(rec.Tags) > 0:
			names = rec.Tags
		case by == "tag":
			names = []string{"(none)"}
		}
		for _, name := range names {
			groups[name] = append(groups[name], rec)
		}
	}
	return groups
}

func figuresBy(records []record, by string) []Figures {
	all := []Figures{}
	for name, group := range grouped(records, by) {
		all = append(all, figuresOf(name, group))
	}
	slices.SortFunc(all, func(a, b Figures) int { return cmp.Or(b.Runs-a.Runs, strings.Compare(a.Name, b.Name)) })
	return all
}

// Stats sums up the runs that have ended.
func (p Project) Stats(q StatsRequest) (Stats, error) {
	var since time.Time
	if q.Since != "" {
		span, err := time.ParseDuration(q.Since)
		if days, notDays := strconv.ParseFloat(strings.TrimSuffix(q.Since, "d"), 64); notDays == nil && strings.HasSuffix(q.Since, "d") {
			span, err = time.Duration(min(days, 36500)*24*float64(time.Hour)), nil
		}
		if err != nil || span <= 0 {
			return Stats{}, fault.New("--since %s is no length of time", q.Since).WithHint("write it as 90m, 12h or 7d")
		}
		since = time.Now().Add(-span)
	}
	records, err := p.history(since)
	by := cmp.Or(q.By, "worker")
	return Stats{By: by, Groups: figuresBy(records, by), Advice: advise(records)}, err
}

const (
	// enoughRuns is the fewest from which farm concludes anything of a worker.
	enoughRuns = 5
	// habit is the fewest failures or waits that are no accident.
	habit    = 3
	slowGate = 60.0 // seconds
)

// advise says what a person might change. It changes nothing.
func advise(records []record) []string {
	var failing, slow, others []string
	byTask := grouped(records, "task")
	for _, task := range slices.Sorted(maps.Keys(byTask)) {
		runs := byTask[task]
		failures := slices.IndexFunc(append(runs, record{Outcome: Passed}), func(rec record) bool { return rec.Outcome == Passed })
		if failures >= habit {
			failing = append(failing, fmt.Sprintf("task %s has not passed in its last %d runs: split it, add context, or give it a stronger worker", task, failures))
		}
		if runs[0].GateSeconds > slowGate {
			slow = append(slow, fmt.Sprintf("the gate of task %s takes %.0f s each round: a narrower command would give faster corrections", task, runs[0].GateSeconds))
		}
	}
	workers := figuresBy(records, "worker")
	for _, w := range workers {
		if w.asked >= habit && 2*w.asked >= w.Runs {
			others = append(others, fmt.Sprintf("%s waited for a person in %d of %d runs: allow its usual commands in its own settings, or use a headless worker", w.Name, w.asked, w.Runs))
		}
		if i := slices.IndexFunc(workers, w.losesTo); i >= 0 {
			others = append(others, fmt.Sprintf("%s costs less for a run than %s, but more for a pass: it passed %d of %d", w.Name, workers[i].Name, w.Passed, w.Runs))
		}
	}
	return append([]string{}, slices.Concat(failing[:min(len(failing), 3)], slow[:min(len(slow), 3)], others)...)
}

// losesTo reports whether f is the cheaper for a run and the dearer for a pass.
func (f Figures) losesTo(other Figures) bool {
	if min(f.Runs, other.Runs) < enoughRuns || f.usage.Unpriced || other.CostPerPassUSD == nil {
		return false
	}
	return f.usage.USD/float64(f.Runs) < other.usage.USD/float64(other.Runs) && (f.CostPerPassUSD == nil || *f.CostPerPassUSD > *other.CostPerPassUSD)
}
