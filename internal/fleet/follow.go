package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"farm/farm"
	"farm/internal/fault"
)

func (q *queue) Follow(ctx context.Context, ticket farm.Ticket, hear func(farm.Pulse)) (farm.Pulse, error) {
	watching, stop := context.WithCancel(ctx)
	var last farm.Pulse
	var awaiting errgroup.Group
	awaiting.Go(func() (err error) {
		defer stop()
		last, err = q.await(ctx, ticket)
		return err
	})
	q.watch(watching, ticket.ID, hear)
	if err := awaiting.Wait(); err == nil || ctx.Err() == nil {
		return last, err
	}
	return q.recall(context.WithoutCancel(ctx), ticket.ID)
}

// await outlasts a server that is away. If that has lost the trip, it is started again.
func (q *queue) await(ctx context.Context, ticket farm.Ticket) (last farm.Pulse, err error) {
	for ctx.Err() == nil {
		// For an id that the server knows, running or ended, the SDK returns that workflow.
		run, err := q.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: ticket.ID, TaskQueue: q.settings.Queue, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		}, tripWorkflow, job{Ticket: ticket, HeartbeatTimeout: q.settings.HeartbeatTimeout})
		if err == nil {
			err = run.Get(ctx, &last)
		}
		if err == nil {
			return last, nil
		}
		if failed, ok := errors.AsType[*temporal.WorkflowExecutionError](err); ok {
			return last, describeFailure(failed)
		}
		pause(ctx, time.Second) // watch tells the user.
	}
	return last, context.Cause(ctx)
}

func describeFailure(failed *temporal.WorkflowExecutionError) error {
	if _, ok := errors.AsType[*temporal.ActivityError](failed); !ok {
		return fmt.Errorf("its workflow was ended in Temporal: %w", failed.Unwrap())
	}
	cause := "its machine stopped answering"
	if own, ok := errors.AsType[*temporal.ApplicationError](failed); ok && !temporal.IsTimeoutError(failed) {
		cause = own.Message()
	}
	return fmt.Errorf("the fleet has given it up after %d attempts; in the last, %s", maxAttempts, cause)
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// watch passes on a trip's heartbeats. While there are none, it says why, and
// asks for a person once that has lasted as long as a machine may be silent.
func (q *queue) watch(ctx context.Context, id string, hear func(farm.Pulse)) {
	patience := q.settings.HeartbeatTimeout
	heardAt, question := time.Now(), ""
	for wait := 250 * time.Millisecond; ; wait = min(2*wait, pulseEvery(patience)) {
		pause(ctx, wait)
		pulse, started, err := q.look(ctx, id)
		if started {
			heardAt, question = time.Now(), ""
		} else if time.Since(heardAt) > patience {
			if question = ""; err == nil {
				err = q.Check(ctx)
			}
			if heardAt = time.Now(); err != nil {
				trouble := fault.From(err)
				question = fmt.Sprintf("%s; the task waits: %s", trouble.Message, trouble.Hint)
			}
		}
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && question == "":
			pulse.Activity = "waiting: " + err.Error()
		case pulse.Machine == "":
			pulse.Activity, pulse.Question = "waiting for a machine", question
		}
		hear(pulse)
	}
}

// look reports whether a machine has the trip just now, and returns its last pulse if it has sent one.
func (q *queue) look(ctx context.Context, id string) (pulse farm.Pulse, started bool, err error) {
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	described, err := q.client.DescribeWorkflow(limited, id, "")
	if isGone(err) {
		return pulse, false, nil
	} else if err != nil {
		return pulse, false, q.explain(err)
	}
	for _, pending := range described.RawResponse.GetPendingActivities() {
		started = pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED || pending.GetState() == enums.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED
		// The details outlive their attempt.
		var beat heartbeat
		if converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &beat) == nil && started && beat.Attempt == int(pending.GetAttempt()) {
			pulse = beat.Pulse
		}
	}
	return pulse, started, nil
}

// isGone recognises the answer about a workflow or an attempt that has ended, or never was.
func isGone(err error) bool {
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	return gone
}

// recallLimit is how long a machine has to stop, and to hand in its work.
const recallLimit = 30 * time.Second

// recall cancels a trip that a machine has. Any other is terminated, as a cancellation needs a machine to carry it out.
func (q *queue) recall(ctx context.Context, id string) (last farm.Pulse, err error) {
	_, started, err := q.look(ctx, id)
	if err != nil {
		return last, fmt.Errorf("%w: %w", farm.ErrStillAway, err)
	}
	ended := func(limit time.Duration, end func(context.Context) error) (bool, error) {
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if err := end(limited); err != nil && !isGone(err) {
			return false, fmt.Errorf("%w: %w", farm.ErrStillAway, q.explain(err))
		}
		err := q.client.GetWorkflow(limited, id, "").Get(limited, &last)
		return err == nil, nil
	}
	if started {
		if done, _ := ended(recallLimit, func(ctx context.Context) error { return q.client.CancelWorkflow(ctx, id, "") }); done {
			return last, nil
		}
	}
	done, err := ended(callLimit, func(ctx context.Context) error { return q.client.TerminateWorkflow(ctx, id, "", "farm stop") })
	if !done && err == nil {
		err = farm.ErrRecalled
	}
	return last, err
}
