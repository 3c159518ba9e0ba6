package plan

import (
	"path/filepath"
	"slices"

	"farm/farm"
	"farm/internal/journal"
	"farm/internal/text"
)

// taskState is one record of a plan's file of states.
type taskState struct {
	Task   string       `json:"task"`
	State  farm.Outcome `json:"state"`
	Reason string       `json:"reason,omitempty"`
	Run    string       `json:"run,omitempty"`
	// For a task that waits for approval.
	Goal        string `json:"goal,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

// readStates returns each task's last state, in the plan's order.
func readStates(dir string) []taskState {
	records, _, _ := journal.Read[taskState](filepath.Join(dir, statesFile), 0) // There is none before the coordinator starts.
	var states []taskState
	places := map[string]int{}
	for _, record := range records {
		if at, known := places[record.Task]; known {
			states[at] = record
		} else {
			places[record.Task], states = len(states), append(states, record)
		}
	}
	return states
}

// Result is how a plan stands.
type Result struct {
	Plan    string               `json:"plan"`
	Outcome farm.Outcome         `json:"outcome"`
	Reason  string               `json:"reason"`
	Counts  map[farm.Outcome]int `json:"counts"`
	// Tasks has the first of those that need attention, or every task.
	Tasks []TaskResult `json:"tasks"`

	Landed   bool         `json:"landed"`
	Tree     string       `json:"tree"`
	Diffstat string       `json:"diffstat"`
	Gate     farm.GateRun `json:"gate"`
	Notes    []string     `json:"notes"`
	Seconds  float64      `json:"seconds"`
	Usage    *farm.Usage  `json:"usage"`
	Next     string       `json:"next"`
}

// TaskResult is one task in a Result. Where every task is asked for, it has all the fields of its verdict too.
type TaskResult struct {
	Task    string       `json:"task"`
	Outcome farm.Outcome `json:"outcome"`
	Reason  string       `json:"reason"`
	Next    string       `json:"next"`
	*farm.Verdict
}

// The sizes of a result's parts, which together stay below 6 KB.
const (
	detailBytes = 3000
	gateBytes   = 1000
	noteBytes   = 600
)

// ResultOf describes a plan's run, given its verdict.
func ResultOf(run *farm.Run, v *farm.Verdict, all bool) Result {
	result := Result{
		Plan: v.Task, Outcome: v.Outcome, Reason: text.Clip(v.Reason, 400), Counts: map[farm.Outcome]int{}, Tasks: []TaskResult{},
		Landed: run.Landed(), Tree: v.Tree, Diffstat: v.Diffstat, Gate: v.Gate, Notes: v.Notes, Seconds: v.Seconds, Usage: v.Usage, Next: v.Next,
	}
	result.Gate.Output, result.Gate.Command, result.Gate.Baseline = text.Clip(v.Gate.Output, gateBytes), text.Clip(v.Gate.Command, 300), ""
	for len(farm.Encode(result.Notes)) > noteBytes && len(result.Notes) > 1 {
		result.Notes = result.Notes[1:]
	}
	states := readStates(run.Dir())
	// The causes come before what merely follows from them.
	follows := func(s taskState) int {
		return slices.Index([]farm.Outcome{farm.Running, paused, skipped, waiting}, s.State)
	}
	if !all {
		slices.SortStableFunc(states, func(a, b taskState) int { return follows(a) - follows(b) })
	}
	room := detailBytes
	for _, state := range states {
		result.Counts[state.State]++
		quiet := state.State == farm.Passed || state.State == merging || state.State == waiting && state.Reason == ""
		if !all && (quiet || room < 0) {
			continue
		}
		task := describe(run, state)
		if !all {
			task.Verdict = nil
			if room -= len(farm.Encode(task)); room < 0 {
				continue
			}
		}
		result.Tasks = append(result.Tasks, task)
	}
	return result
}

func describe(plan *farm.Run, state taskState) TaskResult {
	task := TaskResult{Task: state.Task, Outcome: state.State, Reason: state.Reason}
	if state.State == farm.NeedsApproval {
		task.Next = "farm approve " + state.Task
	}
	if state.Run == "" {
		return task
	}
	if run, err := farm.OpenRun(filepath.Join(filepath.Dir(plan.Dir()), state.Run)); err == nil {
		run.Live()
		task.Verdict, _ = run.Verdict() // A refusal is in Reason.
	}
	if state.State != farm.Passed {
		task.Next = "farm wait " + state.Task + "  # shows its verdict"
	}
	return task
}

// Progress returns how many tasks are in each state, and the rows of those that are at work.
func Progress(runDir string) (counts map[farm.Outcome]int, running []farm.Row) {
	counts = map[farm.Outcome]int{}
	for _, state := range readStates(runDir) {
		if counts[state.State]++; state.State != farm.Running {
			continue
		}
		if run, err := farm.OpenRun(filepath.Join(filepath.Dir(runDir), state.Run)); err == nil && run.Live() {
			running = append(running, run.Row())
		}
	}
	return counts, running
}
