package fleet

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"farm/farm"
)

// The names by which Temporal knows farm's code.
const (
	tripWorkflow = "farm-trip"
	pingWorkflow = "farm-ping"
	workActivity = "farm-work"
)

const (
	// maxAttempts keeps a task that kills its machine from taking the whole fleet along.
	maxAttempts = 5
	// attemptLimit is there as Temporal wants one. The run's own deadlines and the heartbeat come first.
	attemptLimit = 30 * 24 * time.Hour
)

// job is the input of a trip.
type job struct {
	Ticket           farm.Ticket   `json:"ticket"`
	HeartbeatTimeout time.Duration `json:"heartbeat_timeout"`
}

// heartbeat is what Temporal keeps of an attempt, and hands to the next one.
type heartbeat struct {
	farm.Pulse
	// Failure is why the machine has given the attempt up.
	Failure string `json:"failure,omitempty"`
}

func trip(ctx workflow.Context, j job) (last farm.Pulse, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: attemptLimit,
		HeartbeatTimeout:    j.HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: maxAttempts},
		// A machine that is told to stop still hands in its work.
		WaitForCancellation: true,
		// Otherwise the machine that runs this function takes the task, ahead of those that have waited longer.
		DisableEagerExecution: true,
	})
	err = workflow.ExecuteActivity(ctx, workActivity, j.Ticket).Get(ctx, &last)
	return last, err
}

// ping is answered by any machine, also by one whose slots are full.
func ping(workflow.Context) error { return nil }

// pulseEvery leaves room for several lost heartbeats.
func pulseEvery(heartbeatTimeout time.Duration) time.Duration {
	return min(heartbeatTimeout/6, 2*time.Second)
}
