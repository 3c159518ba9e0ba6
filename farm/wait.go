package farm

import (
	"cmp"
	"context"
	"time"

	"farm/internal/fault"
	"farm/internal/proc"
)

// Caller is who waits for a run.
type Caller struct {
	// Progress gets each line of progress, from the dispatch or the last resume on.
	Progress func(line string)
	// Person says that the caller can answer a worker's question, and so goes on waiting through it.
	Person bool
}

// Patient is a Caller that waits in silence until the end.
var Patient = Caller{Progress: func(string) {}, Person: true}

func (r *Run) worthWaiting(caller Caller) bool { return r.live && (r.asked == nil || caller.Person) }

// Wait blocks until the run's supervisor has ended or ctx has, and returns how the run then stands.
func (r *Run) Wait(ctx context.Context, caller Caller) (*Verdict, error) {
	if r.live {
		if err := r.replay(caller.Progress); err != nil {
			return nil, err
		}
	}
	for r.worthWaiting(caller) && ctx.Err() == nil {
		if err := r.follow(ctx, caller); err != nil {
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
		if event.Kind == Resumed || event.Kind == Rechecked || event.Kind == LandAsked {
			lines = nil
		}
		if event.Text != "" {
			lines = append(lines, event.Text)
		}
	}
	for _, line := range lines[max(len(lines)-20, 0):] {
		report(line)
	}
	return err
}

// follow reads the journal each time that the supervisor adds to it, and sleeps in between.
func (r *Run) follow(ctx context.Context, caller Caller) error {
	read := func() error {
		events, err := r.refresh()
		for _, event := range events {
			if event.Text != "" {
				caller.Progress(event.Text)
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
		if err := read(); err != nil || ended != nil || !r.worthWaiting(caller) {
			return err
		}
	}
}

// Stop ends a run and every process of it. It leaves the working files as they are.
func (r *Run) Stop(ctx context.Context) (*Verdict, error) {
	if err := r.resumeTrip(); err != nil {
		return nil, err
	}
	if r.live {
		conn, err := r.call(request{Op: opStop})
		if err == nil {
			conn.Close()
		} else if _, _ = r.refresh(); r.live && !r.settled() {
			return nil, fault.New("the supervisor of %s cannot be reached: %v", r.Task, err).
				WithHint("end its process, `farm %s %s`, and run this command again", SuperviseCommand, r.dir)
		}
		if _, err := r.Wait(ctx, Patient); err != nil || r.live {
			return r.Verdict()
		}
	}
	if r.settled() && !r.handedOver() {
		if r.agent != nil { // It stays in its pane after a run that did not pass.
			if _, err := (proc.Family{Mark: r.ID, Spare: r.paneShell()}).End(); err != nil {
				return nil, err
			}
		}
		return r.Verdict()
	}
	// Nobody is left to do it: the supervisor died, or the worker is the caller's own.
	lock, err := r.project.lockTask(r.Task)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if _, err := (proc.Family{Mark: r.ID, Spare: r.paneShell()}).End(); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.settleIfHolder(), r.stopTasks(), r.restoreBrief(r.add)); err != nil {
		return nil, err
	}
	v := r.newVerdict(Stopped, "it was told to stop")
	v.Notes, v.Next = append(v.Notes, r.sweepRemote()...), r.command("resume")
	if err := r.close(v); err != nil {
		return nil, err
	}
	return r.Verdict()
}
