package forum

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/text"
)

// Draft is a message to post. With neither Thread nor ReplyTo, it starts a thread.
type Draft struct {
	Kind    Kind     `placeholder:"KIND" help:"proposal, question, decision, blocker, result or reply."`
	Title   string   `placeholder:"T" help:"Default for a new thread: the body's first line."`
	Thread  string   `placeholder:"ID" help:"Post in this thread. Default: start one."`
	ReplyTo string   `placeholder:"ID" help:"Answer this message, in its thread."`
	To      []string `placeholder:"NAME" help:"Address this member. Repeats."`
	Room    string   `placeholder:"ROOM" help:"Start the thread in this room. Default: the bound room."`
	Body    string   `kong:"-"`
	// Key, if set, decides the id, so that all drafts with one key make one message.
	Key string `kong:"-"`
}

// Post masks the secrets in a message, keeps it, and syncs.
func (w *Workspace) Post(ctx context.Context, draft Draft) Receipt {
	draft.Title, draft.Body = w.clean(draft.Title), w.clean(draft.Body)
	if err := draft.check(); err != nil {
		return Refuse(err)
	}
	return w.publish(ctx, func() (record, error) { return w.compose(draft) })
}

// SetClosed closes or reopens a thread.
func (w *Workspace) SetClosed(ctx context.Context, id string, closed bool) Receipt {
	kind := kindReopen
	if closed {
		kind = kindClose
	}
	return w.publish(ctx, func() (record, error) {
		thread, _, err := w.thread(id)
		return record{Header: Header{Kind: kind, Room: thread.Room, Thread: thread.ID}}, err
	})
}

func (w *Workspace) clean(s string) string { return git.URL(w.settings.URL).Hide(w.Masker.Clean(s)) }

// publish keeps the record before it uses the network, unless composing it takes news from the remote.
func (w *Workspace) publish(ctx context.Context, compose func() (record, error)) Receipt {
	var outcome Outcome
	r, err := compose()
	if err != nil {
		w.exchange(ctx, &outcome, (*exchange).pull)
		r, err = compose()
	}
	if err == nil {
		r.Author = w.Name()
		r, err = w.enqueue(r)
	}
	if err != nil {
		cause := fault.From(err)
		if outcome.Error != "" {
			cause.Message += "; this machine may be behind, as " + outcome.Error
		}
		outcome.conclude(&undelivered{Invalid, cause})
		return Receipt{Outcome: outcome}
	}
	w.exchange(ctx, &outcome, func(x *exchange, ctx context.Context) error {
		if err := w.follow(r.Header); err != nil {
			return err
		}
		if !x.isWaiting(r.ID) {
			return nil // The process that had the lock before has sent it.
		}
		return x.syncIf(ctx, func() error {
			if x.Received == 0 {
				return nil
			}
			_, err := compose()
			if refusal, refused := errors.AsType[*fault.Error](err); refused && x.isWaiting(r.ID) { // Its thread has been closed.
				return cmp.Or(os.Remove(x.outboxFile(r.ID)), error(&undelivered{Invalid, refusal}))
			}
			return nil
		})
	})
	if outcome.Delivery == Invalid && !w.isWaiting(r.ID) {
		return Receipt{Outcome: outcome}
	}
	return Receipt{ID: r.ID, Thread: r.Thread, Outcome: outcome}
}

// follow brings the answers to a post into the inbox, also from another room.
func (w *Workspace) follow(h Header) error {
	if !h.Kind.isMessage() || w.watches(h) {
		return nil
	}
	return w.changeSeat(func(s *seat) { s.Watches[h.Thread] = true })
}

func (d Draft) check() error {
	const giveKind = "give --kind proposal, question, decision, blocker, result or reply"
	switch {
	case d.Kind == "":
		return fault.New("the message has no kind").WithHint(giveKind)
	case !d.Kind.isMessage():
		return fault.New("%q is not a kind of message", text.Clip(string(d.Kind), 100)).WithHint(giveKind)
	case strings.TrimSpace(d.Body) == "":
		return fault.New("the message has no body").WithHint("give it on stdin, or with --file")
	case len(d.Body) > MaxBodyBytes:
		return fault.New("the body is over the limit of %d KiB", MaxBodyBytes>>10).WithHint("post a summary, and say where the rest is")
	case len(d.Title) > maxTitleBytes:
		return fault.New("the title is over the limit of %d bytes", maxTitleBytes).WithHint("move the rest into the body")
	case d.Kind == Reply && d.Thread == "" && d.ReplyTo == "":
		return fault.New("a reply cannot start a thread").WithHint("add --reply-to ID or --thread ID")
	case len(d.To) > maxRecipients:
		return fault.New("a message can address at most %d members", maxRecipients).WithHint("leave --to out to reach the whole room")
	}
	return nil
}

// compose checks what a draft refers to.
func (w *Workspace) compose(d Draft) (record, error) {
	r := record{Header{Kind: d.Kind, ReplyTo: d.ReplyTo, To: d.To, Title: d.Title}, d.Body}
	if d.Key != "" {
		r.ID = idFor(d.Key)
	}
	if err := w.checkMembers(d.To); err != nil {
		return r, err
	}
	if d.Thread == "" && d.ReplyTo == "" {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(d.Body), "\n")
		r.Title, r.Room = cmp.Or(strings.TrimSpace(d.Title), text.Line(firstLine, 80)), cmp.Or(d.Room, w.seat.Room)
		if r.Room == "" {
			return r, fault.New("this workspace is bound to no room").WithHint("farm forum bind ROOM")
		}
		return r, w.checkRoom(r.Room)
	}
	thread, messages, err := w.thread(cmp.Or(d.Thread, d.ReplyTo))
	switch {
	case err != nil:
		return r, err
	case thread.Closed:
		return r, thread.CheckOpen()
	case d.ReplyTo != "" && !slices.ContainsFunc(messages, func(e entry) bool { return e.ID == d.ReplyTo }):
		return r, fault.New("thread %s has no message %q", thread.ID, text.Clip(d.ReplyTo, 100)).WithHint("see `farm forum show %s`", thread.ID)
	case d.Room != "" && d.Room != thread.Room:
		return r, fault.New("thread %s is in the room %s", thread.ID, thread.Room).WithHint("leave --room out")
	}
	r.Thread, r.Room = thread.ID, thread.Room
	return r, nil
}

func (f *Forum) checkMembers(names []string) error {
	members, err := f.Members()
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(members, func(member Member) bool { return member.Name == name }) {
			return fault.New("the forum has no member %q", text.Clip(name, 100)).WithHint("see `farm forum members`")
		}
	}
	return nil
}
