package farm

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"farm/gate"
	"farm/internal/fault"
	"farm/internal/journal"
	"farm/internal/proc"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// Run is one dispatch of a task, as its journal tells it.
type Run struct {
	state
	project Project
	dir     string
	offset  int64 // of the journal, as far as it has been read
	// live says that a supervisor held the task when the run was last read.
	live bool
}

func (r *Run) file(name string) string { return filepath.Join(r.dir, name) }
func (r *Run) journal() string         { return r.file("journal.jsonl") }

// LogFile is the run's own log, which a later run of the task leaves alone.
func (r *Run) LogFile() string { return r.file("log.txt") }

// OpenRun reads the run in dir.
func OpenRun(dir string) (*Run, error) {
	r := &Run{dir: dir, project: Project{records: filepath.Dir(filepath.Dir(dir))}}
	if _, err := r.catchUp(); err != nil {
		return nil, err
	}
	switch {
	case r.Format > format:
		return nil, fault.New("%s was written by a newer farm (format %d)", r.journal(), r.Format).WithHint("update farm")
	case r.Format == 0:
		return nil, fault.New("%s has lost its first record", r.journal()).WithHint("dispatch the task again with --fresh")
	}
	r.project.Root = r.Root
	return r, nil
}

// catchUp applies, and returns, the events that were added since the last call.
func (r *Run) catchUp() ([]Event, error) {
	events, next, err := journal.Read[Event](r.journal(), r.offset)
	for _, event := range events {
		if r.Format != 0 || event.Kind == Dispatched {
			r.apply(event)
		}
	}
	r.offset = next
	return events, err
}

// add appends an event to the journal.
func (r *Run) add(e Event) error {
	if err := r.write(e); err != nil {
		return err
	}
	_, err := r.catchUp()
	return err
}

func (r *Run) write(e Event) error {
	e.Time = time.Now()
	if e.Kind != Corrected {
		e.Round = r.round
	}
	return journal.Append(r.journal(), e)
}

// refresh catches up, and finds out whether a supervisor lives.
func (r *Run) refresh() ([]Event, error) {
	probe, err := proc.Probe(r.project.taskLock(r.Task))
	if err == nil {
		defer probe.Close() // Until then no supervisor starts, so the journal is complete.
	} else if !errors.Is(err, proc.ErrLocked) {
		return nil, err
	}
	r.live = err != nil && r.project.latestID(r.Task) == r.ID
	return r.catchUp()
}

func (p Project) taskLock(task string) string { return p.record("tasks", task+".lock") }

// latestID returns the id of a task's last run, or "".
func (p Project) latestID(task string) string {
	target, _ := os.Readlink(p.record("tasks", task))
	return strings.TrimPrefix(target, "../runs/")
}

// becomeLatest makes r the run that its task's name stands for.
func (r *Run) becomeLatest() error {
	return replaceLink("../runs/"+r.ID, r.project.record("tasks", r.Task))
}

func (p Project) run(id string) (*Run, error) { return OpenRun(p.record("runs", id)) }

// Latest returns a task's last run.
func (p Project) Latest(task string) (*Run, error) {
	if err := checkTaskName(task); err != nil {
		return nil, err
	}
	id := p.latestID(task)
	if id == "" {
		return nil, fault.New("task %s has not been dispatched in %s", task, p.Root).WithHint("`farm status` lists the tasks")
	}
	r, err := p.run(id)
	if err == nil {
		_, err = r.refresh()
	}
	return r, err
}

// lastStarted follows a task's runs back from id to one that has a starting
// tree. It returns nil if there is none.
func (p Project) lastStarted(id string) (*Run, error) {
	for id != "" {
		r, err := p.run(id)
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil || r.start != nil {
			return r, err
		}
		id = r.Previous
	}
	return nil, nil
}

// started returns the last run of a task that can have changed anything.
func (p Project) started(task string) (*Run, error) {
	r, err := p.Latest(task)
	if err != nil || r.start != nil {
		return r, err
	}
	if r, err = p.lastStarted(r.Previous); r == nil && err == nil {
		err = fault.New("no worker has started on task %s", task).WithHint("farm status %s", task)
	}
	return r, err
}

// lockTask makes the caller the one process that may start or change a run of task.
func (p Project) lockTask(task string) (proc.Lock, error) {
	if os.Getenv(proc.RunVariable) != "" { // Or cost could recurse, and a worker could judge or undo its own work.
		return proc.Lock{}, fault.New("a worker or gate of farm may not start or change runs").WithHint("do the task yourself, or report it as blocked")
	}
	if err := p.makeRecords(); err != nil {
		return proc.Lock{}, err
	}
	lock, err := proc.TryLock(p.taskLock(task))
	if errors.Is(err, proc.ErrLocked) {
		return lock, fault.New("task %s is running", task).WithHint("`farm wait %[1]s` follows it, and `farm stop %[1]s` ends it", task)
	}
	return lock, err
}

func (r *Run) terms() gate.Terms {
	terms := gate.Terms{Root: r.Root, Boundary: r.Brief.Boundary, ReadOnly: r.ReadOnly, Steering: slices.Concat(r.Steering, r.HoldoutSteering)}
	if r.start != nil {
		terms.Heads = r.start.Heads
	}
	return terms
}

// protected lists the steering files that Allowed does not name.
func (s Spec) protected() []string {
	protected := []string{}
	for _, rule := range s.Steering {
		if rule.Anywhere || !s.Brief.Boundary.Names(rule.Path) {
			protected = append(protected, rule.String())
		}
	}
	return protected
}

// scanner returns one that sees the tree as this run did.
func (r *Run) scanner(store *snapshot.Store) (*snapshot.Scanner, error) {
	scanner := r.project.newScanner(store, r.place, r.Brief.Boundary)
	return scanner, scanner.Follow(r.start.Rules, r.base)
}

// withoutByProducts takes the run's by-products out of a snapshot.
func (r *Run) withoutByProducts(store *snapshot.Store, shot snapshot.Snapshot) (snapshot.Snapshot, error) {
	var removals snapshot.Changes
	for _, path := range r.byProducts {
		removals = append(removals, snapshot.Change{Path: path}, snapshot.Change{Path: path, Guarded: true})
	}
	return store.Apply(shot, removals)
}

// look takes a snapshot of the working files, by-products aside.
func (r *Run) look(store *snapshot.Store, scanner *snapshot.Scanner) (snapshot.Snapshot, error) {
	shot, err := scanner.Take()
	if err != nil {
		return shot, err
	}
	return r.withoutByProducts(store, shot)
}

// command is a farm command about this run's task, as the user would type it.
func (r *Run) command(verb string, args ...string) string {
	return text.ShellWords(append([]string{"farm", verb, r.Task}, args...)...)
}

// lookOnce is look for a caller that has no scanner.
func (r *Run) lookOnce(store *snapshot.Store) (snapshot.Snapshot, error) {
	scanner, err := r.scanner(store)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	return r.look(store, scanner)
}

func (r *Run) withStore(use func(*snapshot.Store) error) error {
	store, err := r.project.openStore()
	if err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}

// Live reports whether a supervisor holds the run just now.
func (r *Run) Live() bool {
	_, err := r.refresh()
	return err == nil && r.live
}
