package plan

import (
	"context"
	"crypto/sha256"
	"fmt"

	"farm/farm"
)

// fingerprint changes with a task's brief, and with each new run of a task that it needs.
func (t *task) fingerprint() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %v", t.Spec.Brief.Text, t.Spec.Holdout, t.Spec.AllowUnchanged)
	for _, need := range t.needs {
		fmt.Fprint(sum, need.run.ID)
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// pickUp finds out what an earlier call of the same plan has done of a task.
func (s *scheduler) pickUp(ctx context.Context, t *task) error {
	t.Spec.Fingerprint = t.fingerprint()
	t.next = func() (err error) {
		t.run, err = s.Dispatch(t.Spec, s.tree, t.reports())
		return err
	}
	last := s.Find(t.name, t.Spec.Fingerprint)
	if last == nil {
		return nil
	}
	v, _ := last.Verdict() // A run that was refused has none, and is made anew.
	switch {
	case v == nil:
	case last.Live():
		t.run = last
		return s.watch(ctx, t)
	case v.Outcome == farm.Passed:
		t.run, t.spent = last, last.Spent()
		s.reportMoves(t, last.Retries())
		landed, err := s.HasLanded(last)
		if t.landed = landed; err != nil {
			return err
		}
		return s.note(t, merging, "")
	case v.Outcome.ExitCode() == farm.Interrupted.ExitCode():
		t.run, t.next = last, func() error { return s.Continue(last, t.Spec) }
	}
	return nil
}
