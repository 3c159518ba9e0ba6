package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/plan"
	"farm/pairs"
)

// waiting says how long a call blocks. The run goes on either way.
type waiting struct {
	Wait   *time.Duration `placeholder:"D" xor:"waiting" help:"Return 'running' after this long. Default: at the end, or just short of an agent host's time limit."`
	Detach bool           `xor:"waiting" help:"Return at once."`
}

func (w waiting) Validate() error {
	if w.Wait != nil && *w.Wait < 0 {
		return fault.New("--wait cannot be negative")
	}
	return nil
}

func (w waiting) context(c *console) (context.Context, context.CancelFunc) {
	switch {
	case w.Detach:
		return context.WithTimeout(c.ctx, 0)
	case w.Wait != nil:
		return context.WithTimeout(c.ctx, *w.Wait)
	case pairs.WaitLimit() > 0:
		return context.WithTimeout(c.ctx, pairs.WaitLimit())
	}
	return context.WithCancel(c.ctx)
}

// see waits for a run that this command has started, and prints its verdict.
// Ctrl-C at a terminal stops the run; any other end of this process leaves it alive.
func (c *console) see(ctx context.Context, run *farm.Run) error {
	interruptible := ctx
	if c.relay == nil && (isTerminal(os.Stdin) || isTerminal(os.Stderr)) {
		var release context.CancelFunc
		interruptible, release = signal.NotifyContext(ctx, os.Interrupt)
		defer release()
	}
	shown := c.newProgress()
	if run.Coordinates {
		shown.showTable(planTable(run.Dir()))
	}
	verdict, err := run.Wait(interruptible, shown.caller())
	if interruptible.Err() != nil && ctx.Err() == nil {
		shown.report("stopping")
		verdict, err = run.Stop(context.Background())
	}
	shown.stop()
	return c.outcome(run, verdict, err)
}

// outcome is verdict for a run that may be a plan's.
func (c *console) outcome(run *farm.Run, v *farm.Verdict, err error) error {
	if err != nil || !run.Coordinates {
		return c.verdict(v, err)
	}
	return cmp.Or(show(c, plan.ResultOf(run, v, c.all), describePlan), error(exitStatus(v.Outcome.ExitCode())))
}

// verdict prints a verdict, and ends the command with its status.
func (c *console) verdict(v *farm.Verdict, err error) error {
	if err != nil {
		return err
	}
	if err := show(c, v, describeVerdict); err != nil {
		return err
	}
	return exitStatus(v.Outcome.ExitCode())
}

func describeVerdict(v *farm.Verdict) string {
	var out strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%-11s%s\n", label, plain(value))
		}
	}
	fmt.Fprintf(&out, "%s: %s (%s, %s, %s%s)\n", v.Task, paint(v.Outcome), plain(v.Worker),
		count(v.Corrections, "correction"), seconds(v.Seconds), describeUsage(v.Usage))
	line("reason", v.Reason)
	line("machine", v.Machine)
	line("changed", listOf(v.Changed, v.ChangedCount))
	line("", v.Diffstat)
	line("violations", listOf(v.Violations, v.ViolationsCount))
	if v.Gate.ExitCode != nil {
		line("gate", fmt.Sprintf("%s → exit %d (baseline %s)", v.Gate.Command, *v.Gate.ExitCode, v.Gate.Baseline))
		if v.Outcome != farm.Passed && v.Gate.Output != "" {
			out.WriteString(indented(v.Gate.Output))
		}
	}
	if v.Holdout != nil {
		line("holdout", fmt.Sprintf("exit %d", *v.Holdout.ExitCode))
		if v.Holdout.Output != "" {
			out.WriteString(indented(v.Holdout.Output))
		}
	}
	for _, note := range v.Notes {
		line("note", note)
	}
	line("report", v.Report)
	if v.Summary != "" {
		out.WriteString(indented(v.Summary))
	}
	if v.Screen != "" {
		out.WriteString("screen\n" + indented(v.Screen))
	}
	line("matched", v.Matched)
	line("log", v.Log)
	if v.Outcome != farm.Passed {
		line("pane", v.Pane)
	}
	line("worktree", v.Worktree)
	line("prompt", v.Prompt)
	line("next", v.Next)
	return out.String()
}

func listOf(paths []string, total int) string {
	list := strings.Join(paths, ", ")
	if total > len(paths) {
		list += fmt.Sprintf(" and %d more", total-len(paths))
	}
	return list
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func seconds(s float64) string {
	if s < 60 {
		return fmt.Sprintf("%.1fs", s)
	}
	return (time.Duration(s) * time.Second).String()
}

func dollars(cost *float64) string {
	if cost == nil {
		return "-"
	}
	return fmt.Sprintf("$%.4f", *cost)
}

func describeUsage(usage *farm.Usage) string {
	if usage == nil {
		return ""
	}
	tokens := fmt.Sprintf(", %d tokens in, %d out", *usage.InputTokens, *usage.OutputTokens)
	if usage.CostUSD == nil {
		return tokens
	}
	return tokens + ", " + dollars(usage.CostUSD)
}
