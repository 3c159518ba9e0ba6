package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"farm/brief"
	"farm/gate"
	"farm/internal/snapshot"
)

// judgeReturned decides on the tree that a machine has sent back. Of the machine's
// word it takes only its gate's result, which the plan's integration gate does not rest on.
func (s *supervisor) judgeReturned(ctx context.Context) (judgment, error) {
	j, err := s.inspectReturned()
	if err != nil {
		return j, err
	}
	if len(j.Violations) > 0 { // As in a copy here, they are taken back and cost a correction.
		var strays snapshot.Changes
		for _, violation := range j.Violations {
			strays = append(strays, violation.Change)
		}
		tidied, err := s.store.Apply(s.left, strays.Reversed())
		if err == nil { // No gate has seen that tree, so a resume has to make another trip.
			err = cmp.Or(s.record(Event{Kind: TurnEnded, Worker: s.ranAs, Failed: true}), s.record(Event{Kind: Worked, Tree: &tidied}))
		}
		if err == nil {
			j, err = s.inspectReturned()
		}
		if j.reverted = strays.Paths(); err != nil {
			return j, err
		}
	} else if s.Holdout != "" && s.lastGate.State == gate.Green {
		if j.holdout, err = s.runHoldoutHere(ctx); err != nil {
			return j, err
		}
	}
	s.decide(&j, nil, len(j.Changes) == 0)
	return j, nil
}

// inspectReturned is the boundary check of a local run. It also objects to what no snapshot
// here would have held, such as an ignored file, which would land on top of the user's own.
func (s *supervisor) inspectReturned() (judgment, error) {
	j := judgment{tree: s.left, report: report{problem: noReport}}
	if content := s.Report(); content != "" {
		j.report = report{Report: brief.ParseReport(content), found: true}
	}
	err := s.inspect(&j)
	for _, change := range j.Changes {
		known := slices.ContainsFunc(j.Violations, func(v gate.Violation) bool { return v.Path == change.Path })
		if !known && !s.origin.Rules.Admit(change) {
			j.Violations = append(j.Violations, gate.Violation{Change: change, Why: "ignored, or no ordinary file"})
		}
	}
	return j, err
}

// verdictAsTold is the verdict on a trip that ended before a gate could decide. It never is a pass.
func (s *supervisor) verdictAsTold(told account) (*Verdict, error) {
	j, err := s.inspectReturned()
	if err != nil {
		return nil, err
	}
	j.outcome, j.reason, j.reverted = told.Outcome, told.Reason, told.Violations
	if !slices.Contains([]Outcome{OutOfBounds, Blocked, Unchanged, WorkerError, Stopped, Interrupted}, told.Outcome) {
		j.outcome, j.reason = WorkerError, fmt.Sprintf("machine %s says %.40q, and has no gate to show", s.pulse.Machine, told.Outcome)
	}
	return s.verdictOn(j)
}

// runHoldoutHere keeps the holdout off the fleet. All tasks take turns in one copy, as there may be hundreds.
func (s *supervisor) runHoldoutHere(ctx context.Context) (*gate.Result, error) {
	private, err := s.project.newCopy(forHoldouts)
	if err != nil {
		return nil, err
	}
	lock, err := s.project.copyTree(private.Dir).take(ctx, s.Task, func(string) {})
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if _, _, err := s.fill(ctx, private, s.base, s.left, brief.Boundary{}, nil); err != nil {
		return nil, err
	}
	result, err := s.runIn(ctx, private.Dir, slices.Concat(private.Env(os.Environ()), []string{freshBytecode}, s.taskVariables()), s.Holdout, nil)
	if err == nil {
		s.tell(Progress, "a further check is %s", result.State)
	}
	return &result, err
}

// keepReport puts a report where that of a local run would be, or removes an older one.
func (s *supervisor) keepReport(content string) error {
	if content == "" {
		return errors.Join(os.RemoveAll(s.file("report.md")), os.RemoveAll(filepath.Join(s.Root, reportFile(s.Task))))
	}
	return cmp.Or(os.WriteFile(s.file("report.md"), []byte(content), 0o600), writeOwnFile(s.Root, reportFile(s.Task), content))
}
