package plan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/journal"
	"farm/internal/proc"
)

// answer is a person's word on a task. It holds only for the task as it was shown.
type answer struct {
	Task        string `json:"task"`
	Fingerprint string `json:"fingerprint"`
}

// answersFile keeps the two answers apart, as a no holds only until the plan is run again.
func answersFile(dir string, approved bool) string {
	if approved {
		return filepath.Join(dir, "approved.jsonl")
	}
	return filepath.Join(dir, "declined.jsonl")
}

func approval(dir, task, fingerprint string) (approved, answered bool) {
	for _, approved := range []bool{true, false} {
		for given := range journal.Backward[answer](answersFile(dir, approved)) {
			if given == (answer{task, fingerprint}) {
				return approved, true
			}
		}
	}
	return false, false
}

// Held is a task that waits for approval.
type Held struct {
	Task string `json:"task"`
	Plan string `json:"plan"`
	Goal string `json:"goal"`

	dir, fingerprint string
}

// Waiting lists the tasks that wait for approval, in all plans.
func Waiting(project farm.Project) ([]Held, error) {
	status, err := project.Status(farm.StatusRequest{All: true})
	held := []Held{}
	for _, row := range status.Tasks {
		if row.Worker != farm.PlanWorker {
			continue
		}
		run, err := project.Latest(row.Task)
		if err != nil {
			return nil, err
		}
		held = append(held, HeldIn(run)...)
	}
	return held, err
}

// HeldIn lists the tasks of one plan that wait for approval.
func HeldIn(run *farm.Run) (held []Held) {
	for _, state := range readStates(run.Dir()) {
		if state.State != farm.NeedsApproval {
			continue
		}
		if _, answered := approval(run.Dir(), state.Task, state.Fingerprint); !answered {
			held = append(held, Held{Task: state.Task, Plan: run.Task, Goal: state.Goal, dir: run.Dir(), fingerprint: state.Fingerprint})
		}
	}
	return held
}

// Approval is a recorded answer.
type Approval struct {
	Held
	Approved bool   `json:"approved"`
	Next     string `json:"next"`
}

// Approve answers for a task, and lets its plan go on.
func Approve(project farm.Project, task string, approved bool) (Approval, error) {
	if os.Getenv(proc.RunVariable) != "" {
		return Approval{}, fault.New("a worker or gate of farm may not approve a task")
	}
	waiting, err := Waiting(project)
	i := slices.IndexFunc(waiting, func(h Held) bool { return h.Task == task })
	if i < 0 {
		return Approval{}, cmp.Or(err, error(fault.New("no task %s waits for approval", task).WithHint("`farm approve` lists those that do")))
	}
	held := waiting[i]
	if err := journal.Append(answersFile(held.dir, approved), answer{task, held.fingerprint}); err != nil {
		return Approval{}, err
	}
	_, err = project.Resume(farm.ResumeRequest{Task: held.Plan}) // One that is live sees the answer by itself.
	return Approval{Held: held, Approved: approved, Next: "farm wait " + held.Plan}, err
}
