package farm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"farm/gate"
	"farm/internal/journal"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// travel is the loop of a task on a fleet. The machine makes the corrections that
// it can; those for what only this side knows, such as a holdout, take a further trip.
func (s *supervisor) travel(ctx context.Context) (*Verdict, error) {
	fleet, err := s.openLink()
	if err != nil {
		return nil, err
	}
	defer fleet.Close()
	if err := cmp.Or(s.linkLog(), s.startAbroad()); err != nil {
		return nil, err
	}
	for {
		if !s.turnDone || s.trip != nil {
			told, err := s.makeTrip(ctx, fleet)
			if err != nil {
				return nil, err
			}
			if !s.turnDone {
				return s.verdictAsTold(told)
			}
		}
		judged, err := s.judgeReturned(ctx)
		if err != nil {
			return nil, err
		}
		if judged.outcome != Failed || s.round >= s.Rounds {
			return s.verdictOn(judged)
		}
		if err := s.correct(judged); err != nil {
			return nil, err
		}
	}
}

// startAbroad fixes the tree that the run is judged from, and finds in it the files that steer the gate.
func (s *supervisor) startAbroad() error {
	if s.start != nil {
		return nil
	}
	spec, base := s.Spec, s.origin.Tree
	script, err := gate.Parse(spec.Brief.Accept)
	if err != nil {
		return err
	}
	spec.Steering = script.SteeringInTree(s.Root, s.store, base.Tree)
	if err := s.record(Event{Kind: Amended, Spec: &spec}); err != nil {
		return err
	}
	return s.record(Event{Kind: Started, Start: &Start{Rules: s.origin.Rules, Heads: s.origin.Heads}, Base: &base, Tree: &base})
}

// makeTrip sends the task off, unless an earlier supervisor has, and records what comes back.
func (s *supervisor) makeTrip(ctx context.Context, fleet link) (account, error) {
	if s.trip == nil {
		if err := s.depart(ctx, fleet.remote); err != nil {
			return account{}, err
		}
	}
	ticket := *s.trip
	last, err := fleet.Follow(ctx, ticket, s.hear)
	switch {
	case errors.Is(err, ErrStillAway):
		s.tell(Progress, "%v", err)
		return account{}, ending{Interrupted, fmt.Sprintf("%v; `%s` tries again", err, s.command("stop"))}
	case errors.Is(err, ErrRecalled):
		return account{}, cmp.Or(s.closeTrip(fleet.remote), context.Cause(ctx))
	case err != nil:
		return account{}, cmp.Or(s.closeTrip(fleet.remote), error(ending{WorkerError, err.Error()}))
	}
	s.hear(last)
	if !isResultOf(ticket.Order.Ref, last.Result.Ref) { // A machine does not get to name what is fetched and deleted.
		return account{}, cmp.Or(s.closeTrip(fleet.remote), error(ending{WorkerError, "machine " + s.pulse.Machine + " names a result that is not this task's"}))
	}
	// Work that has been done is fetched even for a run that is being stopped.
	patient := context.WithoutCancel(ctx)
	if err := fleet.remote.fetch(patient, last.Result, ticket.Order.Commit, true); err != nil {
		// Where the remote is merely out of reach, the trip stays open, and a resume fetches again.
		if _, unreachable := fleet.remote.list(patient, last.Result.Ref); unreachable == nil {
			err = cmp.Or(s.closeTrip(fleet.remote, last.Result.Ref), err)
		}
		return account{}, err
	}
	told, err := s.takeIn(last)
	if ctx.Err() != nil && told.Outcome == Stopped {
		end, _ := errors.AsType[ending](context.Cause(ctx))
		told.Outcome, told.Reason = cmp.Or(end.outcome, Interrupted), context.Cause(ctx).Error()
	}
	return told, cmp.Or(err, s.closeTrip(fleet.remote, last.Result.Ref))
}

// depart puts the order on the remote. From then on, the journal says that the trip is open.
func (s *supervisor) depart(ctx context.Context, remote remote) error {
	if err := cmp.Or(context.Cause(ctx), s.checkBudget()); err != nil {
		return err
	}
	order, err := s.order()
	if err != nil {
		return err
	}
	var parents []string
	if s.store.Has(s.Fleet.Known) { // `farm clean` drops commits, and then the whole tree is sent.
		parents = append(parents, s.Fleet.Known)
	}
	if s.base.Tree != s.left.Tree { // The order's own tree is not the base, which has to go along.
		base, err := s.store.Commit(s.base.Tree, "The tree that a task starts from", parents...)
		if parents = []string{base}; err != nil {
			return err
		}
	}
	parcel, err := wrap(s.store, fmt.Sprintf("%s%s/%d", s.Fleet.Refs, s.ID, s.trips+1), s.left.Tree, order, parents...)
	if err == nil {
		err = remote.put(ctx, parcel)
	}
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // It only keeps apart two people's checkouts at one path.
	return s.record(Event{Kind: Departed, Text: "waiting for a machine", Ticket: &Ticket{
		ID: fmt.Sprintf("farm/%s/%s/%d", s.Task, s.ID, s.trips+1), Order: parcel, Known: s.Fleet.Known,
		Project: fmt.Sprintf("%.40s-%.4x", SafeName(filepath.Base(s.Root)), sha256.Sum256([]byte(host+s.Root))),
	}})
}

func (s *supervisor) order() (order, error) {
	o := order{
		Format: format, Plan: s.Plan, Task: s.Task, Root: s.Root, Brief: s.Brief, Steering: s.Steering, Widened: s.Widened,
		Worktree: *s.Worktree, Rules: s.Fleet.Rules, Base: s.base.Tree, Host: s.Host, Tags: s.Tags,
		Rounds: s.Rounds, Timeout: s.Timeout, GateTimeout: s.GateTimeout, ReadOnly: s.ReadOnly, AllowUnchanged: s.AllowUnchanged,
		Begun: s.baseline != nil, Round: s.round,
	}
	if asked := s.Workers[0].String(); asked != machinesChoice {
		o.Worker = asked
	}
	if s.BudgetUSD > 0 {
		o.BudgetUSD = max(s.BudgetUSD-s.usage.USD, 1e-9) // Zero would be no limit.
	}
	var err error
	o.Correction, err = s.portableCorrection()
	return o, err
}

// hear records what is new in a pulse.
func (s *supervisor) hear(pulse Pulse) {
	var err error
	if pulse.Machine != "" && pulse.Attempt > s.pulse.Attempt {
		s.logEnd = 0
		if pulse.Attempt > 1 {
			err = s.record(Event{Kind: Retried, Text: fmt.Sprintf("retry %d, on %s: %s", pulse.Attempt-1, pulse.Machine, pulse.Retry)})
		}
	}
	heard := s.pulse
	if pulse.Machine != "" {
		heard = Pulse{Machine: text.Line(text.Plain(pulse.Machine), 100), Attempt: pulse.Attempt, Worker: text.Line(text.Plain(pulse.Worker), 300), Usage: pulse.Usage}
	}
	if heard.Activity = text.Line(s.masker.Clean(pulse.Activity), 500); heard != s.pulse {
		event := Event{Kind: Heard, Pulse: &heard}
		if heard.Attempt != s.pulse.Attempt {
			event.Text = "on machine " + heard.Machine
		}
		err = errors.Join(err, s.record(event))
	}
	s.printTail(pulse.Log)
	switch {
	case pulse.Question != "" && s.asked == nil:
		s.tell(Asked, "%s", pulse.Question)
	case pulse.Question == "" && s.asked != nil:
		s.tell(Answered, "the task goes on")
	}
	if err != nil {
		s.end(err)
	}
}

// printTail adds to the log here what the machine's log has gained.
func (s *supervisor) printTail(tail logTail) {
	gained := tail.End - s.logEnd
	if gained <= 0 {
		return
	}
	if missed := gained - int64(len(tail.Text)); missed > 0 {
		s.print(fmt.Sprintf("… %d bytes are only in the log on %s …\n", missed, s.pulse.Machine))
	}
	s.print(s.masker.Clean(tail.Text[max(int64(len(tail.Text))-gained, 0):]))
	s.logEnd = tail.End
}

// takeIn records a machine's account. A supervisor that dies in here does it all again.
func (s *supervisor) takeIn(last Pulse) (account, error) {
	tree, told, err := unwrap[account](s.store, last.Result)
	if err != nil {
		return told, err
	}
	s.printTail(told.Log)
	s.tell(Progress, "back from machine %s", s.pulse.Machine)
	// Only what the comparison shows is taken over, so nothing can lie in the tree unjudged.
	changes, err := s.store.Diff(bareTree(s.base.Tree), tree)
	if err != nil {
		return told, err
	}
	var work snapshot.Snapshot
	if work, err = s.store.Apply(s.base, changes); err != nil {
		return told, err
	}
	var events []Event
	if told.Round > s.round {
		round := min(told.Round, s.Rounds)
		events = append(events, Event{Kind: Corrected, Round: round})
		err = os.WriteFile(s.keptTurnFile(round), []byte(told.Correction), 0o600)
	}
	for _, name := range told.Crew {
		events = append(events, Event{Kind: TurnStarted, Worker: text.Plain(name)})
	}
	for _, note := range told.Notes {
		events = append(events, Event{Kind: Noted, Text: note})
	}
	if told.Baseline != nil {
		events = append(events, Event{Kind: Baseline, Gate: &gate.Result{State: told.Baseline.State}})
	}
	if told.Gate != nil {
		told.Gate.Output = s.masker.Clean(told.Gate.Output)
		events = append(events, Event{Kind: Gated, Gate: told.Gate})
	}
	gated := told.Gate != nil && (told.Outcome == Passed || told.Outcome == Failed)
	events = append(events, Event{Kind: Worked, Tree: &work}, Event{Kind: TurnEnded, Worker: s.ranAs, Failed: !gated})
	if err = cmp.Or(err, s.keepReport(s.masker.Clean(told.Report))); err != nil {
		return told, err
	}
	for _, event := range events {
		if err := s.record(event); err != nil {
			return told, err
		}
	}
	return told, nil
}

// closeTrip takes the trip's refs off the remote, once all that they held is safe here.
func (s *supervisor) closeTrip(remote remote, results ...string) error {
	order := s.trip.Order.Ref
	if err := cmp.Or(s.store.Sync(), s.record(Event{Kind: Returned}), journal.Sync(s.journal())); err != nil {
		return err
	}
	if err := remote.remove(append(results, order)...); err != nil {
		s.tell(Progress, "%v", err) // The plan tries again at its end.
	}
	return nil
}

// resumeTrip gives an open trip whose supervisor is gone a new one, as only that can recall it.
func (r *Run) resumeTrip() error {
	if r.trip == nil || r.live {
		return nil
	}
	lock, err := r.project.lockTask(r.Task)
	if err != nil {
		return err
	}
	defer lock.Close()
	spec := r.Spec
	if err := r.add(Event{Kind: Resumed, Spec: &spec}); err != nil {
		return err
	}
	return r.launch(lock)
}
