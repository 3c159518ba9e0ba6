package farm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"farm/gate"
	"farm/internal/text"
	"farm/internal/worker"
)

// Outcome is how a run stands.
type Outcome string

// The outcomes.
const (
	Passed        Outcome = "passed"
	Failed        Outcome = "failed"
	OutOfBounds   Outcome = "out_of_bounds"
	Blocked       Outcome = "blocked"
	Unchanged     Outcome = "unchanged"
	Conflict      Outcome = "conflict"
	NeedsApproval Outcome = "needs_approval"
	WorkerError   Outcome = "worker_error"
	Stopped       Outcome = "stopped"
	Interrupted   Outcome = "interrupted"
	Running       Outcome = "running"
)

// ExitCode is the status with which a command reports the outcome.
func (o Outcome) ExitCode() int {
	switch o {
	case Passed:
		return 0
	case Failed:
		return 1
	case WorkerError, Stopped, Interrupted:
		return 4
	case Running:
		return 5
	default:
		return 3
	}
}

// Verdict is a run's outcome with its evidence.
type Verdict struct {
	Task        string  `json:"task"`
	Run         string  `json:"run"`
	Outcome     Outcome `json:"outcome"`
	Reason      string  `json:"reason"`
	Corrections int     `json:"corrections"`
	Worker      string  `json:"worker"`
	Machine     string  `json:"machine,omitempty"` // for a task on a fleet
	Mux         string  `json:"mux"`
	Pane        string  `json:"pane"`
	Tree        string  `json:"tree"`

	Gate    GateRun  `json:"gate"`
	Holdout *GateRun `json:"holdout,omitempty"`

	Changed         []string `json:"changed"`
	ChangedCount    int      `json:"changed_count"`
	Diffstat        string   `json:"diffstat"`
	Violations      []string `json:"violations"`
	ViolationsCount int      `json:"violations_count"`
	Notes           []string `json:"notes"`

	Seconds float64 `json:"seconds"`
	Usage   *Usage  `json:"usage"`
	Report  string  `json:"report"`
	// Summary is the start and the end of the report, where the run did not pass.
	Summary string `json:"summary,omitempty"`
	Log     string `json:"log"`
	// Screen is what an agent showed, where it waits for a person or wrote no report.
	Screen string `json:"screen,omitempty"`
	// Matched is the line that `wait --pattern` found.
	Matched string `json:"matched,omitempty"`
	// Worktree is the private copy that holds work which has not landed.
	Worktree string `json:"worktree,omitempty"`
	// Prompt is what to tell an external worker.
	Prompt string `json:"prompt,omitempty"`
	Next   string `json:"next"`
}

// GateRun is the last run of an acceptance command.
type GateRun struct {
	Command  string     `json:"command,omitempty"`
	ExitCode *int       `json:"exit_code"` // nil if it has not run on the work
	Baseline gate.State `json:"baseline,omitempty"`
	Output   string     `json:"output"`
}

// skipped is the baseline of a run that had none.
const skipped gate.State = "skipped"

// Usage is what a run's workers took. A nil field is unknown.
type Usage struct {
	InputTokens  *int64   `json:"input_tokens"`
	OutputTokens *int64   `json:"output_tokens"`
	CostUSD      *float64 `json:"cost_usd"`
}

// UsageOf is spent as a verdict has it.
func UsageOf(spent worker.Usage) *Usage {
	if spent.Uncounted || spent.Input+spent.Output == 0 {
		return nil
	}
	usage := &Usage{InputTokens: &spent.Input, OutputTokens: &spent.Output}
	if !spent.Unpriced {
		usage.CostUSD = new(math.Round(spent.USD*1e8) / 1e8)
	}
	return usage
}

// newVerdict fills in all that the journal knows.
func (r *Run) newVerdict(outcome Outcome, reason string) *Verdict {
	v := &Verdict{
		Task: r.Task, Run: r.ID, Outcome: outcome, Reason: reason, Corrections: r.round,
		Worker: r.workerName(), Machine: r.pulse.Machine, Mux: r.Mux, Pane: r.pane,
		Gate:  GateRun{Command: r.Brief.Accept, Baseline: skipped},
		Notes: append([]string{}, r.notes...), Changed: []string{}, Violations: []string{},
		Seconds: math.Round((r.seconds+time.Since(r.launched).Seconds())*100) / 100,
		Usage:   UsageOf(r.usage), Log: logFile(r.Task),
	}
	if r.baseline != nil {
		v.Gate.Baseline = r.baseline.State
	}
	if r.lastGate != nil {
		v.Gate.ExitCode, v.Gate.Output = &r.lastGate.ExitCode, r.lastGate.Output
	}
	return v
}

func (r *Run) workerName() string {
	switch {
	case r.Coordinates:
		return PlanWorker
	case r.external():
		return "external"
	case r.ranAs != "":
		return r.ranAs
	}
	return r.Workers[0].String()
}

// Verdict returns how the run stands now, cut to the size that callers can afford.
func (r *Run) Verdict() (*Verdict, error) {
	v, err := r.standing()
	if err != nil {
		return nil, err
	}
	v.Gate.Command = r.Masker().Clean(v.Gate.Command)
	fitted := r.withThreadNotes(*v).fitted()
	if r.lastKind == Undone && len(r.undos) > 0 {
		fitted.Notes = append(fitted.Notes, "undo has changed the tree since this verdict")
	}
	return fitted, nil
}

// standing is Verdict for a listing, which shows none of its long texts.
func (r *Run) standing() (*Verdict, error) {
	v := r.verdict
	switch {
	case r.refusal != nil:
		return nil, r.refusal
	case v == nil && r.live && r.asked != nil:
		v = r.newVerdict(NeedsApproval, r.asked.Text)
		v.Screen, v.Next = r.asked.Screen, r.command("wait")+"  # once a person has answered"
	case v == nil && r.live:
		v = r.newVerdict(Running, r.activity())
		v.Next = r.command("wait")
	case v == nil:
		v = r.newVerdict(Interrupted, "the supervisor died while "+r.activity()+r.causeOfDeath())
		v.Seconds = math.Round(r.seconds + r.Updated.Sub(r.launched).Seconds())
		v.Next = r.command("resume")
	case v.Outcome == Passed && r.Plan != "" && r.unlanded():
		v = new(*v)
		v.Next = "farm resume " + r.Plan + "  # merges and lands it"
	}
	return v, nil
}

// causeOfDeath is the end of a sentence, or "". A supervisor on a full disk cannot even write that down.
func (r *Run) causeOfDeath() string {
	var disk unix.Statfs_t
	if unix.Statfs(r.dir, &disk) == nil && disk.Bavail == 0 && disk.Blocks > 0 {
		return "; there is no space left on the disk of " + r.project.records
	}
	if lastWords, _ := text.ReadFile(r.file("supervisor.err"), 1<<20); lastWords != "" { // One that was killed has none.
		return "; " + text.Line(lastWords, 300)
	}
	return ""
}

// activity says what an unsettled run is doing.
func (r *Run) activity() string {
	switch {
	case r.ready != nil:
		return "landing the work"
	case r.Coordinates:
		return "running its tasks"
	case r.trip != nil:
		return cmp.Or(r.pulse.Activity, "waiting for a machine")
	case r.start == nil:
		return "getting the tree and its baseline"
	case r.turnDone || r.checkOnly:
		return "running the gate"
	}
	return fmt.Sprintf("running turn %d of at most %d", r.round+1, r.Rounds+1)
}

// The sizes of a verdict's JSON, with room for one more short note.
const (
	passBytes  = 1940
	otherBytes = 5940
)

// fitted shortens the longest parts first, until the verdict is within its size.
func (v Verdict) fitted() *Verdict {
	limit := otherBytes
	if v.Outcome == Passed {
		limit = passBytes
	}
	for share := limit; ; share = share * 9 / 10 {
		cut := v
		cut.Reason, cut.Summary = text.Clip(v.Reason, share/2), text.Clip(v.Summary, share/3)
		cut.Gate.Command, cut.Gate.Output = text.Clip(v.Gate.Command, share/3), text.Clip(v.Gate.Output, share)
		cut.Screen = text.Clip(v.Screen, share)
		cut.Changed, cut.Violations = firstOf(v.Changed, share/2), firstOf(v.Violations, share/2)
		cut.Notes = make([]string, len(v.Notes))
		for i, note := range v.Notes {
			cut.Notes[i] = text.Clip(note, share)
		}
		if v.Holdout != nil {
			cut.Holdout = &GateRun{ExitCode: v.Holdout.ExitCode, Output: text.Clip(v.Holdout.Output, share/2)}
		}
		if len(Encode(cut)) <= limit || share < 10 {
			return &cut
		}
	}
}

func firstOf(paths []string, limit int) []string {
	for i, path := range paths {
		if limit -= len(path) + len(`"",`); limit < 0 {
			return paths[:i]
		}
	}
	return paths
}

// Encode returns the one line of JSON that stands for a result in every interface.
func Encode[Result any](result Result) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		panic(err) // Results hold nothing that JSON cannot.
	}
	return line.Bytes()
}
