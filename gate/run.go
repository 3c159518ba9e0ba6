package gate

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"time"

	"farm/internal/proc"
	"farm/internal/secret"
)

// State is what one run of an acceptance command showed.
type State string

// The states. Only Green passes.
const (
	Green    State = "green"
	Red      State = "red"
	NoTests  State = "empty"
	TimedOut State = "timed_out"
)

// Result is one run of an acceptance command.
type Result struct {
	State    State `json:"state"`
	ExitCode int   `json:"exit_code"`
	// Output is the first errors and the tail, as plain text without secrets.
	Output  string  `json:"output"`
	Seconds float64 `json:"seconds"`
}

// Runner says where and how acceptance commands run.
type Runner struct {
	Dir     string
	Env     []string
	Timeout time.Duration
	Family  proc.Family
	Masker  secret.Masker
	// Show, if set, receives the output as it comes, in whole plain lines.
	Show func(lines string)
}

// Run runs the script and ends all that it leaves behind. It returns an error
// only if there is no result.
func (r Runner) Run(ctx context.Context, script *Script) (Result, error) {
	text, verboseGo := script.strict()
	cmd := exec.Command(proc.Bash(), "-c", text, "acceptance")
	cmd.Dir = r.Dir
	cmd.Env = slices.Concat(r.Env, []string{"PWD=" + r.Dir, proc.RunVariable + "=" + r.Family.Mark})

	var kept excerpt
	var tests tally
	keep := func(lines string) {
		kept.add(lines)
		if r.Show != nil {
			r.Show(lines)
		}
	}
	quiet := goQuieter{out: keep, held: map[string]*excerpt{}}
	output := r.Masker.Filter(func(lines string) {
		tests.add(lines)
		if verboseGo {
			quiet.add(lines)
		} else {
			keep(lines)
		}
	})

	started := time.Now()
	deadline, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	exit, err := r.Family.Run(deadline, cmd, output)
	if err := errors.Join(err, context.Cause(ctx)); err != nil {
		return Result{}, err
	}
	output.Flush()
	quiet.flush()

	result := Result{State: Green, ExitCode: exit.Code, Output: kept.String(), Seconds: time.Since(started).Seconds()}
	switch {
	case exit.Cancelled:
		result.State, result.ExitCode = TimedOut, 124 // as timeout(1) does
	case exit.Code != 0:
		result.State = Red
	case tests.noneRan(script.compilesOnly()):
		result.State = NoTests
	}
	return result, nil
}
