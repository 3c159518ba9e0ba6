package farm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"farm/brief"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/text"
)

// report is what the worker wrote in its last turn.
type report struct {
	brief.Report
	found bool
	// problem says why there is none to read.
	problem string
}

const noReport = "the worker wrote no report"

func (s *supervisor) readReport() (report, error) {
	content, err := text.ReadFile(filepath.Join(s.place, reportFile(s.Task)), brief.MaxBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && strings.TrimSpace(content) == "":
		return report{problem: noReport}, nil
	case err != nil:
		return report{problem: "the report cannot be read: " + err.Error()}, nil //nolint:nilerr // That is a note, not a failure.
	}
	content = s.masker.Clean(content)
	err = os.WriteFile(s.file("report.md"), []byte(content), 0o600)
	if s.inCopy() {
		err = errors.Join(err, writeOwnFile(s.Root, reportFile(s.Task), content))
	}
	return report{Report: brief.ParseReport(content), found: true}, err
}

// verdictOn turns a judgment into the run's verdict.
func (s *supervisor) verdictOn(j judgment) (*Verdict, error) {
	if j.outcome == Passed && !s.passed && j.tree != s.work {
		// A check has found the work complete, so all of it is the run's.
		if err := s.record(Event{Kind: Worked, Tree: &j.tree}); err != nil {
			return nil, err
		}
	}
	v := s.newVerdict(j.outcome, s.masker.Clean(j.reason))
	if j.outcome == Failed && s.round > 0 {
		v.Reason += fmt.Sprintf(", after correction %d of %d", s.round, s.Rounds)
	}
	v.Tree, v.Diffstat, v.Changed = j.tree.Tree, j.diffstat, j.Changes.Stored().Paths()
	for _, violation := range j.Violations {
		v.Violations = append(v.Violations, violation.Path)
	}
	if j.outcome == OutOfBounds {
		v.Violations = append(v.Violations, j.reverted...)
	}
	if s.inCopy() && s.Plan == "" {
		v.Worktree = s.place
	}
	v.ChangedCount, v.ViolationsCount = len(v.Changed), len(v.Violations)
	if j.holdout != nil {
		v.Holdout = &GateRun{ExitCode: &j.holdout.ExitCode}
		if j.holdout.State != gate.Green {
			v.Holdout.Output = j.holdout.Output
		}
	}
	if j.report.found {
		v.Report = reportFile(s.Task)
		if j.outcome != Passed || s.ReadOnly {
			v.Summary = text.Clip(strings.TrimSpace(j.report.Text), 2<<10)
		}
	} else {
		v.Screen = s.lastScreen
	}
	v.Notes = append(v.Notes, s.reviewNotes(j)...)
	v.Next = s.next(j)
	if j.outcome == Passed {
		s.dropSavedIndex(v)
	}
	return v, errors.Join(s.rememberViolations(j.Violations), s.vouch(j))
}

// reviewNotes is what a reviewer should know that the outcome does not say.
func (s *supervisor) reviewNotes(j judgment) []string {
	notes := j.Notes
	if s.baseline != nil && s.baseline.State == gate.Green && !s.ReadOnly {
		notes = append(notes, "the gate was already green before the work")
	}
	switch {
	case !j.report.found && !s.turnDone && !s.external():
		notes = append(notes, j.report.problem+": it did not finish its turn")
	case !j.report.found:
		notes = append(notes, j.report.problem+", though it ended its turn normally")
	case j.report.Status == "failing" && j.outcome == Passed:
		notes = append(notes, "the report says that the work is failing")
	}
	for _, question := range j.report.Questions[:min(len(j.report.Questions), 3)] {
		notes = append(notes, "open question: "+text.Line(question, 200))
	}
	return notes
}

// next is the command that the caller most likely wants now.
func (s *supervisor) next(j judgment) string {
	switch j.outcome {
	case Passed:
		return ""
	case Failed:
		return s.command("resume", "--rounds", "1")
	case OutOfBounds, Unchanged:
		if len(j.reverted) > 0 {
			return s.command("resume", "--rounds", "1") + "  # perhaps with --allow PATH"
		}
		if len(j.Violations) == 0 {
			return "cat " + logFile(s.Task)
		}
		return s.command("diff") + "  # then undo PATH, resume --allow PATH or resume --mine PATH"
	case Stopped:
		if s.checkBudget() != nil && !s.usage.Unpriced {
			return s.command("resume", "--budget", fmt.Sprintf("%.2g", 2*s.usage.USD))
		}
	default:
	}
	return s.command("resume")
}

// dropSavedIndex frees the largest file of a run, unless a note tells how to restore it.
func (s *supervisor) dropSavedIndex(v *Verdict) {
	if !slices.ContainsFunc(v.Notes, func(note string) bool { return strings.Contains(note, "the index changed") }) {
		os.Remove(s.file("index"))
	}
}

// cutShort is the verdict on a run that ended before the gate could decide. It
// says what is in the tree, if that can still be found out.
func (s *supervisor) cutShort(cause error) *Verdict {
	end, planned := errors.AsType[ending](cause)
	if !planned {
		failure := fault.From(cause)
		end = ending{Interrupted, strings.TrimSuffix(fmt.Sprintf("farm failed while %s: %s; %s", s.activity(), failure.Message, failure.Hint), "; ")}
	}
	j := judgment{outcome: end.outcome, reason: end.reason}
	var err error
	if s.files != nil && s.start != nil && s.ready == nil && !s.Coordinates {
		if _, err = s.survey(&j); err == nil {
			err = s.inspect(&j)
		}
		if err == nil {
			var v *Verdict
			if v, err = s.verdictOn(j); err == nil {
				return v
			}
		}
	}
	v := s.newVerdict(j.outcome, s.masker.Clean(j.reason))
	v.Next = s.next(j)
	if err != nil {
		v.Notes = append(v.Notes, "the changes could not be listed: "+err.Error())
	}
	return v
}

// close records a verdict.
func (r *Run) close(v *Verdict) error {
	if err := r.add(Event{Kind: Ended, Verdict: v}); err != nil {
		return err
	}
	return r.index()
}
