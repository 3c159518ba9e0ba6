package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"farm/farm"
	"farm/internal/worker"
)

// finish says of each task that could not start why that is.
func (s *scheduler) finish() (err error) {
	for _, t := range s.tasks {
		i := slices.IndexFunc(t.needs, func(need *task) bool { return need.state != farm.Passed })
		if i < 0 || !t.pending() && t.state != merging {
			continue
		}
		need := t.needs[i]
		if reason := fmt.Sprintf("it needs %s, which is %s", need.name, need.state); need.pending() {
			err = errors.Join(err, s.note(t, waiting, reason))
		} else {
			err = errors.Join(err, s.set(t, skipped, reason))
		}
	}
	return err
}

func (s *scheduler) total() (spent worker.Usage) {
	for _, t := range s.tasks {
		spent = spent.Plus(t.spent)
	}
	return spent
}

func (s *scheduler) overBudget() bool { return s.BudgetUSD > 0 && s.total().USD > s.BudgetUSD }

// ready sums the plan up.
func (s *scheduler) ready() farm.Ready {
	ready := s.merger.ready()
	v := ready.Verdict
	outcomes, done := []farm.Outcome{v.Outcome}, 0
	for _, t := range s.tasks {
		if outcomes = append(outcomes, asOutcome(t.state)); t.state == farm.Passed {
			done++
		}
	}
	v.Outcome, v.Usage, v.Notes = farm.Worst(outcomes), farm.UsageOf(s.total()), append(s.notes, v.Notes...)
	if done < len(s.tasks) {
		v.Reason, v.Next = strings.TrimSuffix(fmt.Sprintf("%d of %d tasks are done; %s", done, len(s.tasks), v.Reason), "; "), s.plan.Again
	}
	if v.Outcome == farm.NeedsApproval {
		v.Next = "farm approve"
	}
	return ready
}

// asOutcome is what a task's state makes of its plan's outcome.
func asOutcome(state farm.Outcome) farm.Outcome {
	switch state {
	case waiting: // The task that it waits for decides.
		return farm.Passed
	case skipped:
		return farm.Failed
	case paused:
		return farm.Stopped
	default:
		return state
	}
}
