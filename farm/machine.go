package farm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"farm/internal/fault"
	"farm/internal/proc"
	"farm/internal/snapshot"
	"farm/internal/worktree"
	"farm/pairs"
)

// Machine runs other machines' tasks, with its own workers, keys and red line.
type Machine struct {
	Name  string
	Slots int
	Fleet pairs.Fleet
	// Say gets a line for each task that comes or goes.
	Say func(format string, args ...any)
}

// Check fails unless the remote takes a push, so that a machine which could hand nothing back takes no task.
func (m Machine) Check(ctx context.Context) error {
	if os.Getenv(proc.RunVariable) != "" {
		return fault.New("a worker or gate of farm may not serve a fleet")
	}
	dir, err := os.MkdirTemp("", "farm-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, err := snapshot.Open(dir)
	if err != nil {
		return err
	}
	defer store.Close()
	remote, probe := newRemote(store, m.Fleet.Remote), Parcel{Ref: fleetRefs + "probe-" + rand.Text()}
	if probe.Commit, err = store.Commit(snapshot.EmptyTree, "A probe"); err != nil {
		return err
	}
	if _, err := remote.list(ctx, probe.Ref); err != nil {
		return err
	}
	if err := remote.put(ctx, probe); err != nil {
		return err
	}
	return remote.remove(probe.Ref)
}

// guestProject stands for a coordinator's project. Its root stays empty, as all work is done in copies.
func guestProject(name string) (Project, error) {
	state, err := StateHome()
	if err != nil {
		return Project{}, err
	}
	root := filepath.Join(state, "fleet", SafeName(name))
	if err := cmp.Or(os.MkdirAll(root, 0o700), makeOwnFolder(root)); err != nil {
		return Project{}, cannotRecord(err)
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return Project{}, err
	}
	p := projectAt(root, state)
	return p, p.makeRecords()
}

// Work runs a ticket's task, and returns the pulse that names its result. An
// error is the machine's own, so another may do better.
func (m Machine) Work(ctx context.Context, attempt Attempt) (last Pulse, err error) {
	p, err := guestProject(attempt.Project)
	if err != nil {
		return last, err
	}
	store, err := p.openStore()
	if err != nil {
		return last, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	v := visit{Machine: m, Attempt: attempt, project: p, remote: newRemote(store, m.Fleet.Remote)}
	v.Tell(Pulse{Machine: m.Name, Activity: "fetching the tree"})
	if err := v.receive(ctx); err != nil {
		return last, err
	}
	m.Say("%s: started in %s", v.order.Task, p.Root)
	run, err := v.dispatch(ctx)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return v.answer(ctx, Pulse{Machine: m.Name}, v.tree, m.refuse(refusal))
	} else if err != nil {
		return last, err
	}
	if err := v.watch(ctx, run); err != nil {
		return last, err
	}
	if run.refusal != nil {
		return v.answer(ctx, m.pulseOf(run), v.tree, m.refuse(run.refusal))
	}
	told, work, err := v.account(run)
	if err == nil {
		last, err = v.answer(ctx, m.pulseOf(run), work, told)
	}
	if err != nil {
		return last, err
	}
	return last, run.add(Event{Kind: Landed}) // It is no longer only here, so `farm clean` may drop it.
}

// visit is an attempt, as its machine sees it.
type visit struct {
	Machine
	Attempt
	project Project
	remote  remote
	order   order
	tree    snapshot.Snapshot
}

// fetch tells git what this machine has, which git cannot see for itself in a store without refs.
func (v *visit) fetch(ctx context.Context) error {
	if v.remote.store.Has(v.Known) {
		return v.remote.fetch(ctx, v.Order, v.Known, false)
	}
	// One slot at a time, or each would fetch the whole tree.
	lock, err := proc.AwaitLock(ctx, v.project.record("fetched.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	last, err := io.ReadAll(lock)
	if err := cmp.Or(err, v.remote.fetch(ctx, v.Order, string(last), false)); err != nil {
		return err
	}
	_, err = lock.WriteAt([]byte(v.Order.Commit), 0) // All ids have one length.
	return err
}

func (v *visit) receive(ctx context.Context) (err error) {
	if err := v.fetch(ctx); err != nil {
		return err
	}
	if v.tree, v.order, err = unwrap[order](v.remote.store, v.Order); err == nil && v.order.Format != format {
		err = fmt.Errorf("the task has format %d, and this farm-fleet knows %d: install one version on all machines", v.order.Format, format)
	}
	return cmp.Or(err, checkTaskName(v.order.Task))
}

// spec staffs the order as a dispatch on this machine would.
func (v *visit) spec() (spec Spec, choice string, err error) {
	o := v.order
	spec = Spec{
		Format: format, Task: o.Task, Root: v.project.Root, Plan: o.Plan, Brief: o.Brief, Steering: o.Steering, Widened: o.Widened,
		Worktree: &o.Worktree, Host: o.Host, Tags: o.Tags, Rounds: o.Rounds, Timeout: o.Timeout, GateTimeout: o.GateTimeout,
		BudgetUSD: o.BudgetUSD, ReadOnly: o.ReadOnly, AllowUnchanged: o.AllowUnchanged,
	}.identified()
	spec.Brief.Text = relative(o.Root, o.Brief.Text)
	spec.Brief.Accept = worktree.Copy{Main: o.Root, Dir: spec.Root}.Retarget(o.Brief.Accept)
	config, err := pairs.Load(spec.Root)
	if err == nil {
		choice, err = v.project.staff(&spec, config, Settings{Worker: o.Worker})
	}
	if err != nil {
		return spec, "", err
	}
	return spec, choice, checkCrew(spec)
}

// dispatch starts an ordinary run in a copy, at the round that the order has reached.
func (v *visit) dispatch(ctx context.Context) (*Run, error) {
	spec, choice, err := v.spec()
	if err != nil {
		return nil, err
	}
	// An attempt that was given up may still be ending here.
	if last, err := v.project.Latest(spec.Task); err == nil && last.live {
		_, _ = last.Stop(ctx) // The lock, below, tells whether that has worked.
	}
	lock, err := v.project.lockTask(spec.Task)
	if err != nil {
		return nil, errors.New(err.Error()) // It is no refusal of the task.
	}
	defer lock.Close()
	r, err := v.project.create(spec, choice+"; mux "+spec.Mux)
	if err != nil {
		return nil, err
	}
	base := bareTree(v.order.Base)
	err = r.add(Event{Kind: Sourced, Origin: &Origin{User: base, Tree: base, Rules: v.order.Rules}})
	if v.order.Begun {
		err = errors.Join(err, r.add(Event{Kind: Started, Start: &Start{Rules: v.order.Rules}, Base: &base, Tree: &v.tree}))
	}
	if round := v.order.Round; round > 0 {
		err = errors.Join(err, os.WriteFile(r.keptTurnFile(round), []byte(v.order.Correction), 0o600), r.add(Event{Kind: Corrected, Round: round}))
	}
	if err != nil {
		return nil, err
	}
	return r, r.launch(lock)
}

const (
	pulseEvery = 500 * time.Millisecond
	// A pulse goes through the queue, and an account through git.
	pulseLogBytes   = 8 << 10
	accountLogBytes = 256 << 10
)

// watch returns once the run has an answer that is worth sending.
func (v *visit) watch(ctx context.Context, r *Run) error {
	// Should this process be killed, the task runs elsewhere, and must not go on spending here.
	if tether, err := r.call(request{Op: opTether}); err == nil {
		defer tether.Close()
	}
	for r.Live() && ctx.Err() == nil {
		v.Tell(v.pulseOf(r))
		slice, cancel := context.WithTimeout(ctx, pulseEvery)
		_, _ = r.Wait(slice, Patient) // The journal, below, tells the same.
		cancel()
	}
	cause := context.Cause(ctx)
	if verdict, _ := r.Verdict(); cause == nil && verdict != nil && verdict.Outcome == Interrupted { // A refusal is an answer.
		cause = errors.New(verdict.Reason)
	}
	if cause == nil {
		return nil
	}
	if _, err := r.Stop(context.WithoutCancel(ctx)); err != nil && r.refusal == nil {
		return err
	}
	if errors.Is(cause, ErrRecalled) {
		return nil
	}
	return cause
}

func (m Machine) pulseOf(r *Run) Pulse {
	pulse := Pulse{Machine: m.Name, Worker: r.workerName(), Usage: r.usage, Activity: r.activity(), Log: r.logTail(pulseLogBytes)}
	if question := r.Question(); question != "" {
		pulse.Question = fmt.Sprintf("on machine %s: %s", m.Name, question)
	}
	return pulse
}

func (r *Run) logTail(limit int64) logTail {
	info, err := os.Stat(r.LogFile())
	if err != nil {
		return logTail{}
	}
	lines, end, _ := readFrom(r.LogFile(), max(info.Size()-limit, 0)) // The log is for reading only.
	if info.Size() > limit {
		_, lines, _ = strings.Cut(lines, "\n")
	}
	return logTail{Text: lines, End: end}
}

func (m Machine) refuse(refusal *fault.Error) account {
	return account{Outcome: Blocked, Reason: strings.TrimSuffix(fmt.Sprintf("machine %s refuses it: %s; %s", m.Name, refusal.Message, refusal.Hint), "; ")}
}

// account leaves out of the work what the setup or the baseline has changed in this machine's copy.
func (v *visit) account(r *Run) (told account, work snapshot.Snapshot, err error) {
	told = account{
		Outcome: r.verdict.Outcome, Reason: r.verdict.Reason, Violations: r.verdict.Violations, Notes: r.notes,
		Baseline: r.baseline, Gate: r.lastGate, Round: r.round, Crew: r.crew, Report: r.Report(), Log: r.logTail(accountLogBytes),
	}
	if told.Correction, err = r.portableCorrection(); err != nil || r.start == nil {
		return told, v.tree, err
	}
	changes, err := v.remote.store.Diff(r.base, r.left)
	if err == nil {
		work, err = v.remote.store.Apply(bareTree(v.order.Base), changes.Stored())
	}
	return told, work, err
}

// answer pushes the result under a ref of this attempt's own. So one that comes late replaces nothing.
func (v *visit) answer(ctx context.Context, last Pulse, work snapshot.Snapshot, told account) (_ Pulse, err error) {
	last.Activity, last.Question = "sending the result", ""
	v.Tell(last)
	if last.Result, err = wrap(v.remote.store, v.Order.Ref+resultMark+SafeName(rand.Text()), work.Tree, told, v.Order.Commit); err != nil {
		return last, err
	}
	err = v.remote.put(context.WithoutCancel(ctx), last.Result)
	for try := 1; err != nil && try < resultPushes && ctx.Err() == nil; try++ {
		v.Say("%s: trying again: %v", v.order.Task, err)
		time.Sleep(time.Duration(try) * time.Second)
		err = v.remote.put(context.WithoutCancel(ctx), last.Result)
	}
	if err != nil {
		return last, err
	}
	if !v.Wanted() {
		return last, errors.Join(errors.New("its result came too late, and was dropped"), v.remote.remove(last.Result.Ref))
	}
	v.Say("%s: %s", v.order.Task, strings.TrimSuffix(string(told.Outcome)+": "+told.Reason, ": "))
	last.Log = logTail{}
	return last, nil
}

// resultPushes keeps a moment's trouble with the remote from costing a worker's whole task.
const resultPushes = 3

const resultMark = "-result-"

func isResultOf(order, ref string) bool {
	name, ok := strings.CutPrefix(ref, order+resultMark)
	return ok && SafeName(name) == name
}

// portableCorrection is this round's correction, fit to be read in another folder.
func (r *Run) portableCorrection() (string, error) {
	if r.round == 0 {
		return "", nil
	}
	correction, err := os.ReadFile(r.keptTurnFile(r.round))
	return relative(r.Root, relative(r.place, string(correction))), err
}

// relative makes the paths below root in a text start from the worker's own folder.
func relative(root, text string) string { return worktree.Copy{Main: root, Dir: "."}.Retarget(text) }
