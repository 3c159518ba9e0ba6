package farm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"farm/brief"
	"farm/gate"
	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/internal/worktree"
)

// judgment is what farm makes of the tree after a turn.
type judgment struct {
	gate.Finding
	outcome Outcome
	reason  string
	cause   brief.Cause // of a Failed outcome

	tree     snapshot.Snapshot
	diffstat string
	report   report
	holdout  *gate.Result
	// reverted lists the changes out of bounds that farm has taken back, in a copy.
	reverted []string
}

// judge decides on the tree as it is now. It takes nobody's word but that of a
// worker who says that it cannot go on.
func (s *supervisor) judge(ctx context.Context) (judgment, error) {
	var j judgment
	before, err := s.survey(&j)
	if err != nil {
		return j, err
	}
	if s.inCopy() {
		if before, err = s.tidyCopy(ctx, &j, before); err != nil {
			return j, err
		}
	}
	idle := j.tree.Tree == s.base.Tree
	// The worker's word counts once: after a resume, the gate decides.
	if j.report.Status == "blocked" && s.turnUnjudged {
		j.outcome, j.reason = Blocked, "the worker reports that it is blocked"
		if len(j.report.Questions) > 0 {
			j.reason += ": " + text.Line(j.report.Questions[0], 300)
		}
		return j, s.inspect(&j)
	}
	restless, err := s.gateUntilStill(ctx, &j, before)
	if err != nil {
		return j, err
	}
	if err := s.inspect(&j); err != nil {
		return j, err
	}
	s.decide(&j, restless, idle || len(j.Changes) == 0)
	return j, nil
}

// survey records the tree and the report as the worker left them. It returns the tree with its by-products.
func (s *supervisor) survey(j *judgment) (snapshot.Snapshot, error) {
	if s.turnUnjudged {
		if err := s.restoreBrief(s.record); err != nil {
			return snapshot.Snapshot{}, err
		}
	}
	raw, err := s.files.Take()
	if err != nil {
		return raw, err
	}
	if j.report, err = s.readReport(); err != nil {
		return raw, err
	}
	return raw, s.settleOn(j, raw)
}

// settleOn makes raw the tree that is judged.
func (s *supervisor) settleOn(j *judgment, raw snapshot.Snapshot) (err error) {
	if j.tree, err = s.withoutByProducts(s.store, raw); err != nil {
		return err
	}
	// A mere check may see the user's later work, which undo must not take for the run's.
	recorded := j.tree == s.left && s.left == s.roundTrees[s.round]
	if s.checkOnly && !s.turnUnjudged || recorded {
		return nil
	}
	return s.record(Event{Kind: Worked, Tree: &j.tree})
}

// gateUntilStill runs the gate, and once more if the tree moved under it: a pass
// is about the tree that the gate saw. It returns what moved the second time too.
func (s *supervisor) gateUntilStill(ctx context.Context, j *judgment, before snapshot.Snapshot) (snapshot.Changes, error) {
	for attempt := 1; ; attempt++ {
		if err := s.runGates(ctx, j); err != nil {
			return nil, err
		}
		after, err := s.lookAfterGate(ctx, before)
		if err != nil {
			return nil, err
		}
		if err := s.settleOn(j, after); err != nil {
			return nil, err
		}
		if before, err = s.withoutByProducts(s.store, before); err != nil {
			return nil, err
		}
		moved, err := s.store.Diff(before, j.tree)
		if err != nil || len(moved) == 0 || attempt == 2 {
			return moved, err
		}
		s.tell(Noted, "files changed while the gate ran, so it ran again: %s", text.List(moved.Paths(), 3))
		before = after
	}
}

func (s *supervisor) runGates(ctx context.Context, j *judgment) error {
	s.tell(Progress, "gate: %s", text.Line(s.Brief.Accept, 200))
	result, err := s.runGate(ctx, s.Brief.Accept, s.print)
	if err != nil {
		return err
	}
	if err := s.record(Event{Kind: Gated, Gate: &result, Text: "gate " + describeGate(result)}); err != nil {
		return err
	}
	if j.holdout = nil; result.State != gate.Green || s.Holdout == "" {
		return nil
	}
	// The log and the window are within the worker's reach, so its output goes to neither.
	if result, err = s.runGate(ctx, s.Holdout, nil); err != nil {
		return err
	}
	j.holdout = &result
	s.tell(Progress, "a further check is %s", result.State)
	return nil
}

func (s *supervisor) runGate(ctx context.Context, command string, show func(string)) (gate.Result, error) {
	return s.runIn(ctx, s.place, s.env(), command, show)
}

// runIn runs a command in the project or in a copy of it.
func (s *supervisor) runIn(ctx context.Context, dir string, env []string, command string, show func(string)) (gate.Result, error) {
	script, err := gate.Parse(worktree.Copy{Main: s.Root, Dir: dir}.Retarget(command))
	if err != nil {
		return gate.Result{}, err
	}
	return gate.Runner{Dir: dir, Env: env, Timeout: s.GateTimeout, Family: s.family, Masker: s.masker, Show: show}.Run(ctx, script)
}

func describeGate(result gate.Result) string {
	state := string(result.State)
	switch result.State {
	case gate.Red:
		state = fmt.Sprintf("red, exit %d", result.ExitCode)
	case gate.NoTests:
		state = "ran no test"
	case gate.TimedOut:
		state = "timed out"
	case gate.Green:
	}
	return fmt.Sprintf("%s (%.1fs)", state, result.Seconds)
}

// inspect finds all that a verdict says of the judged tree.
func (s *supervisor) inspect(j *judgment) error {
	var counting errgroup.Group
	counting.Go(func() (err error) { j.diffstat, err = s.store.ShortStat(s.base, j.tree); return err })
	return errors.Join(s.holdToTerms(j), counting.Wait())
}

// holdToTerms holds the judged tree and the checkout against the run's terms.
func (s *supervisor) holdToTerms(j *judgment) error {
	var moves gate.Finding
	var locating errgroup.Group
	locating.Go(func() (err error) { moves, err = s.checkoutMoves(); return err })
	finding, err := s.terms().Judge(s.store, s.base, j.tree)
	if err = errors.Join(err, locating.Wait()); err == nil && s.inCopy() {
		finding.Violations, err = s.withoutPlansWork(finding.Violations)
	}
	finding.Notes, finding.Violations = slices.Concat(moves.Notes, finding.Notes), slices.Concat(finding.Violations, moves.Violations)
	j.Finding = finding
	return err
}

// checkoutMoves finds what happened to HEAD, the index, the stash and the choice of hooks.
func (s *supervisor) checkoutMoves() (gate.Finding, error) {
	was := s.start.Position
	if was == nil {
		return gate.Finding{}, nil
	}
	outside := func(path, why string) []gate.Violation {
		return []gate.Violation{{Change: snapshot.Change{Path: path, Guarded: true}, Why: why}}
	}
	now, err := git.Locate(s.Root)
	if err != nil || !git.IsRoot(s.Root) {
		return gate.Finding{Violations: outside(".git", "git can no longer read the repository")}, nil //nolint:nilerr // That is the finding.
	}
	var moves gate.Finding
	if now.Hooks != was.Hooks && !s.Brief.Boundary.Names(".git/config") {
		moves.Violations = outside(".git/config", "core.hooksPath no longer leads to "+was.Hooks+"; set it back, or resume with --allow .git/config")
	}
	moves.Notes, err = was.Moves(now, s.file("index"))
	return moves, err
}

func (s *supervisor) decide(j *judgment, restless snapshot.Changes, idle bool) {
	switch state := s.lastGate.State; {
	case len(j.Violations) > 0:
		var named []string
		for _, violation := range j.Violations {
			named = append(named, fmt.Sprintf("%s (%s)", violation.Path, violation.Why))
		}
		j.outcome, j.reason = OutOfBounds, "changes that the brief does not allow: "+text.List(named, 5)
	case len(j.reverted) > 0:
		j.outcome, j.cause = Failed, brief.Strayed
		if j.reason = "changes that the brief does not allow were taken back: " + text.List(j.reverted, 5); s.round >= s.Rounds {
			j.outcome = OutOfBounds
		}
	case len(restless) > 0:
		j.outcome = Blocked
		j.reason = "files change each time that the gate runs, so no tree can be vouched for: " + text.List(restless.Paths(), 5)
	case state == gate.Red:
		j.outcome, j.cause, j.reason = Failed, brief.Red, fmt.Sprintf("the acceptance command exited %d", s.lastGate.ExitCode)
	case state == gate.TimedOut:
		j.outcome, j.cause, j.reason = Failed, brief.TimedOut, fmt.Sprintf("the acceptance command timed out after %s", s.GateTimeout)
	case state == gate.NoTests:
		j.outcome, j.cause, j.reason = Failed, brief.NoTests, "the acceptance command ran no test"
	case j.holdout != nil && j.holdout.State != gate.Green:
		j.outcome, j.cause, j.reason = Failed, brief.Holdout, "the holdout failed"
	case s.ReadOnly && !j.report.found:
		j.outcome, j.reason = Unchanged, "the result of a read-only task is its report, and the worker wrote none"
	case idle && !s.ReadOnly && !s.AllowUnchanged:
		j.outcome, j.reason = Unchanged, "the gate is green, but the worker changed nothing"
	default:
		j.outcome = Passed
	}
}
