package farm

import (
	"context"
	"time"

	"farm/internal/fault"
	"farm/internal/proc"
)

// Wait blocks until the run's supervisor has ended or ctx has, and returns how
// the run then stands. It hands each line of progress to report, from the
// dispatch or the last resume on.
func (r *Run) Wait(ctx context.Context, report func(line string)) (*Verdict, error) {
	if r.live {
		if err := r.replay(report); err != nil {
			return nil, err
		}
	}
	for r.live && ctx.Err() == nil {
		if err := r.follow(ctx, report); err != nil {
			return nil, err
		}
	}
	return r.Verdict()
}

func (r *Run) replay(report func(line string)) error {
	r.state, r.offset = state{}, 0
	events, err := r.catchUp()
	var lines []string
	for _, event := range events {
		if event.Kind == Resumed || event.Kind == Rechecked {
			lines = nil
		}
		if event.Text != "" {
			lines = append(lines, event.Text)
		}
	}
	for _, line := range lines {
		report(line)
	}
	return err
}

// follow reads the journal each time that the supervisor adds to it, and sleeps in between.
func (r *Run) follow(ctx context.Context, report func(line string)) error {
	read := func() error {
		events, err := r.refresh()
		for _, event := range events {
			if event.Text != "" {
				report(event.Text)
			}
		}
		return err
	}
	conn, err := r.call(request{Op: opWatch})
	if err != nil {
		// The supervisor is just ending, or its socket is out of this process's reach.
		if err := read(); err != nil || !r.live {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(50 * time.Millisecond):
		}
		return nil
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	for wake := make([]byte, 256); ; {
		_, ended := conn.Read(wake)
		if err := read(); err != nil || ended != nil || !r.live {
			return err
		}
	}
}

// Stop ends a run and every process of it. It leaves the working files as they are.
func (r *Run) Stop(ctx context.Context) (*Verdict, error) {
	if r.live {
		conn, err := r.call(request{Op: opStop})
		if err == nil {
			conn.Close()
		} else if _, _ = r.refresh(); r.live && !r.settled() {
			return nil, fault.New("the supervisor of %s cannot be reached: %v", r.Task, err).
				WithHint("end its process, `farm %s %s`, and run this command again", SuperviseCommand, r.dir)
		}
		if _, err := r.Wait(ctx, func(string) {}); err != nil || r.live {
			return r.Verdict()
		}
	}
	if r.settled() && !r.handedOver() {
		return r.Verdict()
	}
	// Nobody is left to do it: the supervisor died, or the worker is the caller's own.
	lock, err := r.project.lockTask(r.Task)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if _, err := (proc.Family{Mark: r.ID}).End(); err != nil {
		return nil, err
	}
	if err := r.project.settleIfHolder(r); err != nil {
		return nil, err
	}
	v := r.newVerdict(Stopped, "it was told to stop")
	v.Next = r.command("resume")
	if err := r.close(v); err != nil {
		return nil, err
	}
	return r.Verdict()
}
