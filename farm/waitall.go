package farm

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// WaitRequest asks to wait for runs.
type WaitRequest struct {
	Tasks   []string `arg:"" predictor:"task" name:"task" sep:"none" help:"Names of the tasks."`
	Any     bool     `help:"Return as soon as one of them has an answer."`
	Pattern string   `placeholder:"RE" help:"Also return, with 'matched', once a line of the log or screen matches."`
}

// Verdicts is how several runs stand.
type Verdicts struct {
	Outcome Outcome    `json:"outcome"`
	Tasks   []*Verdict `json:"tasks"`
}

// Worst returns the outcome that most needs the caller's attention.
func Worst(outcomes []Outcome) Outcome {
	rank := func(o Outcome) int { return slices.Index([]int{5, 3, 4, 1, 0}, o.ExitCode()) }
	return slices.MinFunc(append(outcomes, Passed), func(a, b Outcome) int { return rank(a) - rank(b) })
}

// WaitFor waits for several runs. With Any, the result has only those that have an answer, if there are such.
func (p Project) WaitFor(ctx context.Context, q WaitRequest, caller Caller) (Verdicts, error) {
	var pattern *regexp.Regexp
	var err error
	if q.Pattern != "" {
		pattern, err = compilePattern(q.Pattern)
	}
	runs := make([]*Run, len(q.Tasks))
	for i := 0; i < len(runs) && err == nil; i++ {
		runs[i], err = p.Latest(q.Tasks[i])
	}
	if err != nil {
		return Verdicts{}, err
	}
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	verdicts, errs := make([]*Verdict, len(runs)), make([]error, len(runs))
	var waiting sync.WaitGroup
	for i, r := range runs {
		own := caller
		if len(runs) > 1 {
			own.Progress = func(line string) { caller.Progress(r.Task + ": " + line) }
		}
		waiting.Go(func() {
			verdicts[i], errs[i] = r.waitOrMatch(ctx, own, pattern)
			if errs[i] != nil || verdicts[i].Outcome == NeedsApproval || q.Any && answered(verdicts[i]) {
				enough()
			}
		})
	}
	waiting.Wait()
	if err := cmp.Or(errs...); err != nil {
		return Verdicts{}, err
	}
	if q.Any && slices.ContainsFunc(verdicts, answered) {
		verdicts = slices.DeleteFunc(verdicts, func(v *Verdict) bool { return !answered(v) })
	}
	var outcomes []Outcome
	for _, v := range verdicts {
		outcomes = append(outcomes, v.Outcome)
	}
	return Verdicts{Outcome: Worst(outcomes), Tasks: verdicts}, nil
}

func answered(v *Verdict) bool { return v.Outcome != Running || v.Matched != "" || v.Prompt != "" }

func (r *Run) waitOrMatch(ctx context.Context, caller Caller, pattern *regexp.Regexp) (*Verdict, error) {
	if pattern == nil {
		return r.Wait(ctx, caller)
	}
	searched, err := OpenRun(r.dir) // A Run serves one goroutine.
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	var matched string
	var searchErr error
	var searching sync.WaitGroup
	searching.Go(func() {
		searchErr = searched.FollowLog(ctx, Peek{}, func(lines string) bool {
			if lines == "" {
				answer, _ := searched.ask(request{Op: opScreen}) // A run that has ended has no screen.
				lines = answer.Text
			}
			if matched = lastMatch(pattern, withoutOwnLines(lines)); matched != "" {
				stop()
			}
			return matched == ""
		})
	})
	v, err := r.Wait(ctx, caller)
	stop()
	searching.Wait()
	if err == nil {
		v.Matched = matched
	}
	return v, cmp.Or(err, searchErr)
}

// withoutOwnLines drops farm's headings from a log, as they quote the acceptance command.
func withoutOwnLines(lines string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(lines, "\n"), func(line string) bool { return strings.HasPrefix(line, "── ") }), "\n")
}
