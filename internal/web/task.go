package web

import (
	"slices"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/plan"
)

func inspect(run *farm.Run, _ query) (farm.Inspection, error) { return run.Inspect() }

// plainKinds tell a run's story: its turns, its gates, and where somebody stepped in.
var plainKinds = []farm.Kind{
	farm.Dispatched, farm.Baseline, farm.TurnStarted, farm.Gated, farm.Corrected, farm.Ended, farm.Refused, farm.Noted,
	farm.Asked, farm.Answered, farm.Messaged, farm.Resumed, farm.Rechecked, farm.Edited, farm.Landed, farm.Undone,
	farm.Departed, farm.Retried, farm.Returned,
}

func timeline(run *farm.Run, q query) (part[farm.Moment], error) {
	most, err := q.number("moments", 200)
	if err != nil {
		return part[farm.Moment]{}, err
	}
	seen, err := run.Inspect()
	if q.Get("detail") != "everything" {
		seen.Timeline = slices.DeleteFunc(seen.Timeline, func(m farm.Moment) bool {
			// A plan has no turns: its story is its progress.
			return !slices.Contains(plainKinds, m.Kind) && !m.Failed && (!run.Coordinates || m.Kind != farm.Progress)
		})
	}
	return lastOf(seen.Timeline, most), err
}

// runTexts is what farm and the worker said to each other.
type runTexts struct {
	Brief       string   `json:"brief"`
	Corrections []string `json:"corrections"`
	Report      string   `json:"report"`
}

func texts(run *farm.Run, _ query) (runTexts, error) {
	return runTexts{Brief: run.Brief.Text, Corrections: run.Corrections(), Report: run.Report()}, nil
}

func graph(run *farm.Run, _ query) ([]plan.Node, error) {
	if !run.Coordinates {
		return nil, fault.New("%s is a task, not a plan", run.Task)
	}
	return plan.Graph(run)
}
