package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"farm/internal/fault"
	"farm/internal/text"
	"farm/pairs"
)

const (
	// callLimit bounds one call to the server.
	callLimit = 10 * time.Second
	// A ping that takes longer than firstWait is given up if the server knows of no machine.
	firstWait = 2 * time.Second
	pingLimit = 10 * time.Second
)

// Check asks a machine to answer. The server's list of pollers would not do: it keeps a dead one for five minutes.
func (q *queue) Check(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	run, err := q.client.ExecuteWorkflow(limited, client.StartWorkflowOptions{
		ID: "farm/ping/" + rand.Text(), TaskQueue: q.settings.Queue, WorkflowExecutionTimeout: pingLimit, WorkflowTaskTimeout: pingLimit / 3,
	}, pingWorkflow)
	if err != nil {
		return cmp.Or(context.Cause(ctx), q.explain(err))
	}
	answers := func(within time.Duration) bool {
		limited, cancel := context.WithTimeout(ctx, within)
		defer cancel()
		return run.Get(limited, nil) == nil
	}
	if answers(firstWait) || q.hasPollers(ctx) && answers(pingLimit-firstWait) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), error(fault.New("no worker serves the queue %q in the namespace %q at %s", q.settings.Queue, q.settings.Namespace, q.settings.Address).
		WithHint("run `farm-fleet worker` on a machine with the same [fleet] settings")))
}

func (q *queue) hasPollers(ctx context.Context) bool {
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	described, err := q.client.DescribeTaskQueue(limited, q.settings.Queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	return err != nil || len(described.GetPollers()) > 0
}

// checkServer fails unless the server answers, and lets this client into the namespace.
func (q *queue) checkServer(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	if _, err := q.client.DescribeTaskQueue(limited, q.settings.Queue, enums.TASK_QUEUE_TYPE_WORKFLOW); err != nil {
		return q.explain(err)
	}
	return nil
}

// explain describes a call to the server that has failed.
func (q *queue) explain(err error) error {
	if _, ok := errors.AsType[*serviceerror.NamespaceNotFound](err); ok {
		return fault.New("the Temporal server at %s has no namespace %q", q.settings.Address, q.settings.Namespace).
			WithHint("correct namespace under [fleet] in %s, or make it with `temporal operator namespace create`", pairs.UserFile())
	}
	return fault.New("the Temporal server at %s cannot be used: %s", q.settings.Address, text.Line(err.Error(), 300)).
		WithHint("start one with `temporal server start-dev`, or check the address, TLS and key under [fleet] in %s", pairs.UserFile())
}
