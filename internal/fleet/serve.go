package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"farm/farm"
	"farm/internal/text"
)

func (q *queue) Serve(ctx context.Context, machine farm.Machine) error {
	if err := q.checkServer(ctx); err != nil {
		return err
	}
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	w := worker.New(q.client, q.settings.Queue, worker.Options{
		Identity: machine.Name, MaxConcurrentActivityExecutionSize: machine.Slots, WorkerStopTimeout: recallLimit,
		// Each poll of a machine that has lost its power can swallow an attempt.
		MaxConcurrentActivityTaskPollers: 1,
		OnFatalError:                     func(err error) { fail(q.explain(err)) },
	})
	w.RegisterWorkflowWithOptions(trip, workflow.RegisterOptions{Name: tripWorkflow})
	w.RegisterWorkflowWithOptions(ping, workflow.RegisterOptions{Name: pingWorkflow})
	w.RegisterActivityWithOptions(func(ctx context.Context, ticket farm.Ticket) (farm.Pulse, error) {
		return q.work(ctx, machine, ticket)
	}, activity.RegisterOptions{Name: workActivity})
	if err := w.Start(); err != nil {
		return q.explain(err)
	}
	defer w.Stop()
	if err := q.Check(serving); err != nil && ctx.Err() == nil {
		return err
	}
	machine.Say("%s serves the queue %q at %s, %d at once", machine.Name, q.settings.Queue, q.settings.Address, machine.Slots)
	if <-serving.Done(); ctx.Err() != nil {
		return nil // That is how a worker is told to leave.
	}
	return context.Cause(serving)
}

var (
	errShutDown = errors.New("its worker was shut down")
	errGivenUp  = errors.New("the task is no longer this machine's")
)

// work is the activity.
func (q *queue) work(ctx context.Context, machine farm.Machine, ticket farm.Ticket) (farm.Pulse, error) {
	working, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	h := &heart{queue: q, info: activity.GetInfo(ctx), end: end, retry: whyRetried(ctx)}
	h.tell(farm.Pulse{Machine: machine.Name})
	// It beats on after working has ended, for as long as stopping and sending take.
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go h.keepBeating(beating)
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			end(errShutDown)
		case <-beating.Done():
		}
	}()

	last, err := machine.Work(working, farm.Attempt{Ticket: ticket, Tell: h.tell, Wanted: func() bool { return h.beat(beating) }})
	if err == nil {
		return h.stamped(last), nil
	}
	machine.Say("%s: given up: %v", ticket.ID, err)
	failure := text.Line(fmt.Sprintf("machine %s gave up: %v", machine.Name, err), 600)
	h.mu.Lock()
	h.next.Failure = failure
	h.mu.Unlock()
	h.beat(beating)
	return farm.Pulse{}, errors.New(failure)
}

// whyRetried goes by the last heartbeat of the attempt before.
func whyRetried(ctx context.Context) string {
	attempt := int(activity.GetInfo(ctx).Attempt)
	if attempt == 1 {
		return ""
	}
	var before heartbeat
	if activity.GetHeartbeatDetails(ctx, &before) != nil || before.Attempt != attempt-1 {
		return "a machine took it and never answered"
	}
	return cmp.Or(before.Failure, fmt.Sprintf("machine %s stopped answering", before.Machine))
}

// heart sends an attempt's heartbeats through the client. The SDK's activity.RecordHeartbeat
// cancels the activity when one fails, so a server's restart would cost all work in progress.
type heart struct {
	*queue
	info  activity.Info
	retry string
	end   context.CancelCauseFunc

	mu   sync.Mutex
	next heartbeat
}

func (h *heart) stamped(pulse farm.Pulse) farm.Pulse {
	pulse.Attempt, pulse.Retry = int(h.info.Attempt), h.retry
	return pulse
}

func (h *heart) tell(pulse farm.Pulse) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.next.Pulse = h.stamped(pulse)
}

func (h *heart) keepBeating(ctx context.Context) {
	for wait := 250 * time.Millisecond; ctx.Err() == nil && h.beat(ctx); wait = min(2*wait, pulseEvery(h.info.HeartbeatTimeout)) {
		pause(ctx, wait)
	}
}

// beat reports whether the attempt still counts. With no answer from the server, it is taken to.
func (h *heart) beat(ctx context.Context) bool {
	h.mu.Lock()
	next := h.next
	h.mu.Unlock()
	limited, cancel := context.WithTimeout(ctx, min(h.info.HeartbeatTimeout, callLimit))
	defer cancel()
	err := h.client.RecordActivityHeartbeat(limited, h.info.TaskToken, next)
	switch {
	case isGone(err):
		h.end(errGivenUp)
		return false
	case temporal.IsCanceledError(err):
		h.end(farm.ErrRecalled)
	}
	return true
}
