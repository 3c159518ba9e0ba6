package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"farm/farm"
	"farm/internal/plan"
)

// The board's sections.
const (
	needsYou = "needs_you"
	running  = "running"
	finished = "finished"
)

type board struct {
	// Sections hold the tasks that the filter lets through. The other fields count all.
	Sections map[string]part[*farm.Entry] `json:"sections"`
	Counts   map[string]int               `json:"counts"`
	States   map[farm.Outcome]int         `json:"states"`
	Workers  map[string]int               `json:"workers"`
	Day      spending                     `json:"day"`
	Ever     spending                     `json:"ever"`
}

type spending struct {
	USD    float64 `json:"usd"`
	Priced int     `json:"priced"`
	// Unpriced counts the runs whose cost is not known.
	Unpriced int `json:"unpriced"`
}

func (s *spending) add(cost *float64) {
	if cost == nil {
		s.Unpriced++
		return
	}
	s.USD, s.Priced = s.USD+*cost, s.Priced+1
}

func sectionOf(row farm.Row) string {
	switch {
	case row.State == farm.Running:
		return running
	case row.Unlanded, !slices.Contains([]farm.Outcome{farm.Passed, farm.Stopped, "undone"}, row.State):
		return needsYou
	}
	return finished
}

func (s *Server) board(q query) (board, error) {
	entries, err := s.listing.Entries()
	if err != nil {
		return board{}, err
	}
	b := board{Sections: map[string]part[*farm.Entry]{}, Counts: map[string]int{}, States: map[farm.Outcome]int{}, Workers: map[string]int{}}
	b.Day, b.Ever = spent(entries)
	shown, words := map[string][]*farm.Entry{}, strings.Fields(strings.ToLower(q.Get("q")))
	entries = append(entries, s.held(entries)...)
	for i := range entries {
		entry := &entries[i]
		if entry.Replaced {
			continue
		}
		section := sectionOf(entry.Row)
		b.Counts[section]++
		b.States[entry.State]++
		b.Workers[entry.Worker]++
		if q.admits("state", string(entry.State)) && q.admits("worker", entry.Worker) && mentions(entry, words) {
			shown[section] = append(shown[section], entry)
		}
	}
	delete(b.Workers, "")
	// Work stands still for an approval, so those come first.
	urgency := map[farm.Outcome]int{farm.NeedsApproval: 1}
	slices.SortStableFunc(shown[needsYou], func(a, b *farm.Entry) int { return cmp.Compare(urgency[b.State], urgency[a.State]) })
	for section, atFirst := range map[string]int{needsYou: 10, running: 50, finished: 50} {
		most, err := q.number(section, atFirst)
		if err != nil {
			return board{}, err
		}
		b.Sections[section] = firstOf(shown[section], most)
	}
	return b, nil
}

func spent(entries []farm.Entry) (day, ever spending) {
	yesterday := time.Now().Add(-24 * time.Hour)
	for _, entry := range entries {
		if entry.Worker == farm.PlanWorker { // Its cost is that of its tasks.
			continue
		}
		if ever.add(entry.CostUSD); entry.LastActivity.After(yesterday) {
			day.add(entry.CostUSD)
		}
	}
	return day, ever
}

// held lists the tasks of plans that wait for approval, and so have no run yet.
func (s *Server) held(entries []farm.Entry) (held []farm.Entry) {
	for _, entry := range entries {
		if entry.Worker != farm.PlanWorker || entry.Replaced || entry.State == farm.Passed {
			continue
		}
		run, err := s.project.Latest(entry.Task)
		if err != nil {
			continue // The plan's own page says why.
		}
		for _, task := range plan.HeldIn(run) {
			row := farm.Row{Task: task.Task, State: farm.NeedsApproval, LastActivity: entry.LastActivity, Next: "farm approve " + task.Task}
			held = append(held, farm.Entry{Row: row, Goal: task.Goal, Plan: task.Plan})
		}
	}
	return held
}

func (q query) admits(filter, value string) bool {
	return q.Get(filter) == "" || q.Get(filter) == value
}

func mentions(entry *farm.Entry, words []string) bool {
	if len(words) == 0 {
		return true
	}
	all := strings.ToLower(strings.Join([]string{entry.Task, entry.Goal, entry.Plan, string(entry.State), entry.Worker, entry.Machine, entry.Reason}, "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
}
