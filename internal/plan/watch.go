package plan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"farm/farm"
)

// watch follows a task's run, which has just been started, to its end.
func (s *scheduler) watch(ctx context.Context, t *task) error {
	own, err := farm.OpenRun(t.run.Dir()) // A Run serves one goroutine.
	if err != nil {
		return err
	}
	s.running++
	s.helpers.Go(func() {
		v, err := s.await(ctx, t, own)
		s.post(ctx, func() error {
			s.running--
			t.run, t.spent, t.question = own, own.Spent(), ""
			s.reportMoves(t, own.Retries())
			s.passOnQuestions()
			if err != nil { // Its baseline or its setup was refused.
				return s.set(t, farm.Blocked, err.Error())
			}
			return s.ended(t, v)
		})
	})
	return s.set(t, farm.Running, "")
}

// await waits for a run, and stops it when the plan is stopped or its budget is spent.
func (s *scheduler) await(ctx context.Context, t *task, run *farm.Run) (*farm.Verdict, error) {
	allowed, stop := context.WithCancel(ctx)
	defer stop()
	question, moves := "", 0
	report := func() {
		spent, asks, retries := run.Spent(), run.Question(), run.Retries()
		if asks == question && len(retries) <= moves && s.BudgetUSD == 0 {
			return
		}
		question, moves = asks, len(retries)
		s.post(ctx, func() error {
			s.reportMoves(t, retries)
			if t.spent, t.question = spent, asks; s.overBudget() {
				stop()
			}
			s.passOnQuestions()
			return nil
		})
	}
	for run.Live() && allowed.Err() == nil {
		slice, cancel := context.WithCancel(allowed)
		if s.BudgetUSD > 0 { // Spending makes no progress line, so it has to be looked for.
			defer time.AfterFunc(lookAgain, cancel).Stop()
		}
		_, _ = run.Wait(slice, farm.Caller{Person: true, Progress: func(string) { report() }}) // Verdict, below, tells the same.
		cancel()
		report()
	}
	if allowed.Err() != nil && run.Live() {
		return run.Stop(context.WithoutCancel(ctx))
	}
	return run.Verdict()
}

// reportMoves tells of each time that a fleet has given a task to another machine.
func (s *scheduler) reportMoves(t *task, retries []string) {
	for ; t.moves < len(retries); t.moves++ {
		s.Say("%s: %s", t.name, retries[t.moves])
		s.noteRetry(t, retries[t.moves])
	}
}

func (s *scheduler) noteRetry(t *task, retry string) {
	if len(s.notes) < 10 {
		s.notes = append(s.notes, t.name+": "+retry)
	}
}

// passOnQuestions makes the plan ask for a person while any of its workers does.
func (s *scheduler) passOnQuestions() {
	asked := ""
	if i := slices.IndexFunc(s.active, func(t *task) bool { return t.question != "" }); i >= 0 {
		asked = s.active[i].name + ": " + s.active[i].question
	}
	if asked != s.asked {
		s.asked = asked
		s.Ask(asked)
	}
}

// exhausted recognises, in a worker's own last error, what the next task would meet as well.
var exhausted = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(401|402|403|429)\b|quota|rate.?limit|usage limit|billing|credit balance|api.?key|unauthori[sz]ed|not logged in|\blog ?in\b`)
})

func (s *scheduler) ended(t *task, v *farm.Verdict) error {
	failed := v.Outcome == farm.WorkerError || v.Outcome == farm.Interrupted
	switch {
	case v.Outcome == farm.Passed:
		return s.note(t, merging, "")
	case failed && t.retries < t.Retry:
		t.retries++
		t.notUntil, t.next = time.Now().Add(t.RetryDelay), func() error { return s.Continue(t.run, t.Spec) }
		s.noteRetry(t, fmt.Sprintf("retry %d of %d", t.retries, t.Retry))
		s.Say("%s: retry %d of %d in %s: %s", t.name, t.retries, t.Retry, t.RetryDelay, v.Reason)
		return s.note(t, waiting, "")
	case v.Outcome == farm.WorkerError && exhausted().MatchString(v.Reason):
		s.pausedBy[t.Spec.Workers[0].String()] = fmt.Sprintf("its worker is paused, as for %s %s", t.name, v.Reason)
	}
	return s.set(t, v.Outcome, v.Reason)
}
