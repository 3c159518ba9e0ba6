package forum

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"farm/internal/fault"
	"farm/internal/proc"
)

const (
	defaultTimeout = time.Minute
	maxPushes      = 30
)

// An exchange is a time in which this process alone may change the forum's repository and index.
type exchange struct {
	*Forum
	*Outcome
	// tip is the accepted commit, or empty while there is none.
	tip string
}

// Sync takes in what is new, and sends the outbox. Without a deadline in ctx, it has a minute.
func (f *Forum) Sync(ctx context.Context) Outcome {
	var outcome Outcome
	f.exchange(ctx, &outcome, (*exchange).sync)
	return outcome
}

func (f *Forum) exchange(ctx context.Context, outcome *Outcome, work func(*exchange, context.Context) error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	// The lock lies beside the folder, which a first join has yet to make.
	lock, err := proc.AwaitLock(ctx, f.dir+".lock")
	if err == nil {
		defer lock.Close()
		f.dropStaleLocks()
		err = work(&exchange{Forum: f, Outcome: outcome}, ctx)
	} else if ctx.Err() != nil {
		err = outOfTime(ctx)
	}
	waiting, outboxErr := f.outbox()
	outcome.Unsent = len(waiting)
	outcome.conclude(errors.Join(err, outboxErr))
}

// dropStaleLocks removes what a killed git has left, which would fail every later sync.
func (f *Forum) dropStaleLocks() {
	for _, pattern := range []string{acceptedRef + ".lock", fetchedRefs + "*.lock"} {
		locks, _ := fs.Glob(os.DirFS(f.path(gitFolder)), pattern) // The patterns are valid.
		for _, lock := range locks {
			_ = os.Remove(filepath.Join(f.path(gitFolder), lock)) // If it stays, git names it.
		}
	}
}

func (x *exchange) sync(ctx context.Context) error {
	return x.syncIf(ctx, func() error { return nil })
}

// syncIf sends only if check, which sees the remote's news, lets it.
func (x *exchange) syncIf(ctx context.Context, check func() error) error {
	for attempt := range maxPushes {
		// A push whose answer was lost shows here, which takes its posts out of the outbox.
		if err := x.pull(ctx); err != nil {
			return err
		}
		if err := check(); err != nil {
			return err
		}
		start := time.Now()
		if err := x.send(ctx); !errors.Is(err, errLostRace) {
			return err
		}
		select {
		case <-time.After(pause(attempt, time.Since(start))):
		case <-ctx.Done():
			return outOfTime(ctx)
		}
	}
	return &undelivered{Retry, fault.New("other pushes came first %d times", maxPushes).WithHint("try `farm forum sync` later")}
}

// pause spreads out the losers of a race. Its unit is the time that the lost push took,
// or on a slow remote they would all be under way at once, and collide again.
func pause(attempt int, push time.Duration) time.Duration {
	const mostDoublings, longest = 6, 15 * time.Second
	return rand.N(min(push<<min(attempt+1, mostDoublings), longest))
}

func (x *exchange) send(ctx context.Context) error {
	waiting, err := x.unsent()
	if err != nil || len(waiting) == 0 {
		return err
	}
	commit, err := x.commit(waiting)
	if err != nil {
		return err
	}
	if err := x.push(ctx, commit); err != nil {
		return err
	}
	return x.accept(commit)
}

// commit makes one commit for each record, so that history keeps their order. It moves no ref.
func (x *exchange) commit(records []record) (string, error) {
	const scratchRef = "refs/farm/outgoing"
	var stream bytes.Buffer
	data := func(content []byte) { fmt.Fprintf(&stream, "data %d\n%s\n", len(content), content) }
	file := func(path string, content []byte) {
		fmt.Fprintf(&stream, "M 100644 inline %s\n", path)
		data(content)
	}
	for i, r := range records {
		fmt.Fprintf(&stream, "commit %s\nmark :1\ncommitter %s <%[2]s@farm.invalid> %d +0000\n", scratchRef, r.Author, time.Now().Unix())
		data(fmt.Appendf(nil, "Add %s %s\n", r.Kind, r.ID))
		if x.tip == "" {
			file(markerFile, fmt.Appendf(nil, "{\"format\": %q, \"version\": %d}\n", formatName, formatVersion))
		} else if i == 0 {
			fmt.Fprintf(&stream, "from %s\n", x.tip)
		}
		file(recordPath(r.ID), r.encode())
	}
	fmt.Fprintf(&stream, "\nget-mark :1\nreset %s\n\ndone\n", scratchRef)
	commit, err := x.git().Feed(&stream, "fast-import", "--quiet", "--done")
	return strings.TrimSpace(commit), err
}
