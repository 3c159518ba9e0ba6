package farm

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"farm/internal/fault"
	"farm/internal/worker"
	"farm/mux"
	"farm/pairs"
)

// A plan is a run of its own, so wait, stop, status, diff, undo and land work on
// it as on a task. Its supervisor has no worker: it lends itself, as a
// Coordinator, to the package that knows what to start and to merge.

// PlanWorker stands for the worker in a plan's verdict and row.
const PlanWorker = "plan"

// PlanRequest asks to start a plan, or to go on with it.
type PlanRequest struct {
	Name, File string
	Config     pairs.Config
	BudgetUSD  float64
	NoLand     bool
	Fresh      bool
	Fleet      *FleetTerms
	// Write puts the plan's own files into its run's folder, before the supervisor starts.
	Write func(dir string) error
}

// StartPlan starts a plan's supervisor, or returns the run of the one that lives.
func (p Project) StartPlan(q PlanRequest) (*Run, error) {
	r, err := p.Latest(q.Name)
	if err == nil && r.isAnotherPlan(q.File) {
		if r.live || r.unlanded() && !q.Fresh {
			return nil, fault.New("%s is the plan in %s, which has not finished", q.Name, r.PlanFile).WithHint("give one of the two files another name")
		}
		q.Fresh = true
	}
	if err == nil && r.live && r.Coordinates {
		return r, nil
	}
	if q.Fleet != nil {
		if err := p.checkFleet(*q.Fleet); err != nil {
			return nil, err
		}
	}
	lock, lockErr := p.lockTask(q.Name)
	if err := cmp.Or(lockErr, p.checkRoot()); err != nil {
		return nil, err
	}
	defer lock.Close()
	spec := Spec{
		Format: format, Task: q.Name, Root: p.Root, Mux: mux.None, Coordinates: true, Worktree: &q.Config.Worktree,
		GateTimeout: q.Config.Limits.GateTimeout, BudgetUSD: q.BudgetUSD, NoLand: q.NoLand, PlanFile: q.File, Fresh: q.Fresh, Fleet: q.Fleet,
	}.identified()
	goesOn := err == nil && r.Coordinates && (!q.Fresh || r.landing != nil)
	if goesOn {
		spec.ID, spec.Previous = r.ID, r.Previous
	}
	// The files come first, so that a run which the journal tells of can always be resumed.
	dir := p.record("runs", spec.ID)
	if err := cmp.Or(os.MkdirAll(dir, 0o700), q.Write(dir)); err != nil {
		return nil, err
	}
	if goesOn {
		err = r.add(Event{Kind: Resumed, Spec: &spec, Text: "going on with " + q.Name})
	} else {
		r, err = p.create(spec, "starting "+q.Name)
	}
	if err != nil {
		return nil, err
	}
	return r, r.launch(lock)
}

// isAnotherPlan takes a plan whose file is gone for one that was moved.
func (r *Run) isAnotherPlan(file string) bool {
	_, err := os.Stat(r.PlanFile)
	return r.PlanFile != file && err == nil
}

// Dir is the run's private folder.
func (r *Run) Dir() string { return r.dir }

// stopTasks stops the tasks of a plan whose supervisor is gone.
func (r *Run) stopTasks() error {
	if !r.Coordinates {
		return nil
	}
	open, _, err := r.project.openRuns()
	var stopping errgroup.Group // On a fleet, each takes a heartbeat.
	for _, task := range slices.DeleteFunc(open, func(task *Run) bool { return task.Plan != r.Task }) {
		stopping.Go(func() error { _, err := task.Stop(context.Background()); return err })
	}
	return errors.Join(err, stopping.Wait())
}

// What a plan asks of its tasks' runs.

// Question says why the run waits for a person, or "".
func (r *Run) Question() string {
	if r.asked == nil || !r.live {
		return ""
	}
	return r.asked.Text
}

// Retries says, for each time that another machine had to take the task over, why that was.
func (r *Run) Retries() []string { return r.retries }

// Spent returns what the run's workers have taken so far.
func (r *Run) Spent() worker.Usage { return r.usage }

// Report returns the worker's last report, or "".
func (r *Run) Report() string {
	report, _ := os.ReadFile(r.file("report.md")) // It may have written none.
	return string(report)
}

// Changes reports whether the run has changed anything.
func (r *Run) Changes() bool { return r.left.Tree != r.base.Tree }

// Landed reports whether the work that was last ready is among the user's files.
func (r *Run) Landed() bool { return r.landed && r.ready != nil }
