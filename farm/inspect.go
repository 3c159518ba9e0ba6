package farm

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"farm/brief"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/journal"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/internal/worker"
)

// What a reviewer reads of a run. Nothing here writes, and all text is still to be masked.

// RunOf returns one of a task's runs, or for an empty id its last.
func (p Project) RunOf(task, id string) (*Run, error) {
	if id == "" {
		return p.Latest(task)
	}
	unknown := fault.New("task %s has no run %q", text.Clip(task, 100), text.Clip(id, 100)).WithHint("`farm clean` removes the runs that later ones have replaced")
	if SafeName(id) != id {
		return nil, unknown
	}
	r, err := p.run(id)
	if errors.Is(err, fs.ErrNotExist) || err == nil && r.Task != task {
		return nil, unknown
	} else if err != nil {
		return nil, err
	}
	_, err = r.refresh()
	return r, err
}

// Inspection is a run as a reviewer sees it. It leaves out the holdout command and the workers' settings.
type Inspection struct {
	Entry
	Began    time.Time      `json:"began"`
	Previous string         `json:"previous,omitempty"`
	Latest   bool           `json:"latest"`
	Tags     []string       `json:"tags,omitempty"`
	Boundary brief.Boundary `json:"boundary"`
	// Verdict is nil for a run that was refused.
	Verdict  *Verdict `json:"verdict"`
	Rounds   []Round  `json:"rounds"`
	Timeline []Moment `json:"-"`
}

// Round is the worker's first try or a correction, with the last gate that judged it.
type Round struct {
	Usage *Usage       `json:"usage"`
	Gate  *gate.Result `json:"gate"`

	spent worker.Usage
}

// Moment is what an Event shows to a person.
type Moment struct {
	Time    time.Time    `json:"time"`
	Kind    Kind         `json:"kind"`
	Round   int          `json:"round"`
	Text    string       `json:"text,omitempty"`
	Worker  string       `json:"worker,omitempty"`
	Failed  bool         `json:"failed,omitempty"`
	Paths   []string     `json:"paths,omitempty"`
	Screen  string       `json:"screen,omitempty"`
	Gate    *gate.Result `json:"gate,omitempty"`
	Usage   *Usage       `json:"usage,omitempty"`
	Outcome Outcome      `json:"outcome,omitempty"`
}

// pathBytes bounds each list of paths in an Inspection.
const pathBytes = 16 << 10

// Inspect reads the run's whole journal.
func (r *Run) Inspect() (Inspection, error) {
	events, _, err := journal.Read[Event](r.journal(), 0)
	if err != nil {
		return Inspection{}, err
	}
	seen := Inspection{
		Entry: r.entry(), Began: r.Began, Latest: r.project.latestID(r.Task) == r.ID, Tags: r.Tags, Boundary: r.Brief.Boundary,
		Rounds: r.roundsOf(events),
	}
	if _, err := r.project.RunOf(r.Task, r.Previous); err == nil {
		seen.Previous = r.Previous
	}
	seen.Verdict, _ = r.Verdict() // A refusal is in Reason.
	if whole := r.verdict; whole != nil && seen.Verdict != nil {
		// Verdict has cut these for callers who pay by the token.
		seen.Verdict.Reason, seen.Verdict.Gate, seen.Verdict.Holdout = whole.Reason, whole.Gate, whole.Holdout
		seen.Verdict.Violations = firstOf(whole.Violations, pathBytes)
		copy(seen.Verdict.Notes, whole.Notes)
	}
	for _, event := range events {
		seen.Timeline = append(seen.Timeline, event.moment())
	}
	return seen, nil
}

func (r *Run) roundsOf(events []Event) []Round {
	rounds := make([]Round, r.round+1)
	for _, e := range events {
		if e.Round < 0 || e.Round > r.round { // The journal has grown since the run was read.
			continue
		}
		switch round := &rounds[e.Round]; e.Kind {
		case Spent:
			round.spent = round.spent.Plus(*e.Usage)
			round.Usage = UsageOf(round.spent)
		case Gated:
			round.Gate = e.Gate
		default:
		}
	}
	return rounds
}

func (e Event) moment() Moment {
	m := Moment{Time: e.Time, Kind: e.Kind, Round: e.Round, Text: e.Text, Worker: e.Worker, Failed: e.Failed, Paths: firstOf(e.Paths, pathBytes), Screen: e.Screen, Gate: e.Gate}
	switch {
	case e.Usage != nil:
		m.Usage = UsageOf(*e.Usage)
	case e.Verdict != nil:
		m.Outcome, m.Text = e.Verdict.Outcome, e.Verdict.Reason
	case e.Pulse != nil:
		m.Text = e.Pulse.Machine + ": " + e.Pulse.Activity
	case e.Post != nil:
		m.Text = e.Post.Note
	case e.Error != nil:
		m.Text = e.Error.Message
	}
	return m
}

// Corrections returns what the worker was told before each round after the first.
func (r *Run) Corrections() []string {
	told := make([]string, r.round)
	for i := range told {
		content, _ := os.ReadFile(r.keptTurnFile(i + 1)) // The rest is worth reading without it.
		told[i] = string(content)
	}
	return told
}

// RecordedDiff is Diff up to the last tree in the journal, as a look at the working files would add to the store.
func (r *Run) RecordedDiff(round *int, w io.Writer) (ignored []string, err error) {
	from, to, err := r.recordedSpan(round)
	if err != nil {
		return nil, err
	}
	store := snapshot.View(r.project.record("store"))
	all, err := store.Diff(from, to)
	work := all.Where(func(c snapshot.Change) bool { return !slices.Contains(r.byProducts, c.Path) })
	ignored = firstOf(work.Where(func(c snapshot.Change) bool { return c.Guarded }).Paths(), pathBytes)
	if err != nil || len(work.Stored()) == 0 {
		return ignored, err
	}
	var only []string
	if len(work) < len(all) {
		only = work.Stored().Paths()
	}
	return ignored, store.Show(w, from, to, snapshot.Patch, only...)
}
