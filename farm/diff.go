package farm

import (
	"io"

	"farm/internal/fault"
	"farm/internal/snapshot"
)

// DiffRequest asks for a run's changes.
type DiffRequest struct {
	Task  string `arg:"" predictor:"task" help:"Name of the task."`
	Stat  bool   `help:"Only the files, and how much each changed."`
	Round *int   `placeholder:"N" help:"Only what this round changed. The first turn is round 0."`
}

// Diff lists a run's changes.
type Diff struct {
	Task    string   `json:"task"`
	Changed []string `json:"changed"`
	// Ignored lists guarded files that changed, whose content is never shown.
	Ignored []string `json:"ignored"`
	// Diff is the text, for a caller that does not stream it.
	Diff string `json:"diff"`
}

// Diff writes a run's changes to w, as git shows them.
func (p Project) Diff(q DiffRequest, w io.Writer) (Diff, error) {
	r, err := p.started(q.Task)
	if err != nil {
		return Diff{}, err
	}
	result := Diff{Task: q.Task}
	err = r.withStore(func(store *snapshot.Store) error {
		from, to, err := r.span(store, q.Round)
		if err != nil {
			return err
		}
		changes, err := store.Diff(from, to)
		if err != nil {
			return err
		}
		result.Changed, result.Ignored = changes.Stored().Paths(), changes.Where(func(c snapshot.Change) bool { return c.Guarded }).Paths()
		if q.Stat {
			return store.Show(w, from, to, snapshot.Stat)
		}
		return store.Show(w, from, to, snapshot.Patch)
	})
	return result, err
}

// recordedSpan returns the journal's trees before and after the whole run, or one round of it.
func (r *Run) recordedSpan(round *int) (from, to snapshot.Snapshot, err error) {
	from, to = r.base, r.left
	if r.Coordinates && r.unlanded() {
		return r.ready.From, r.ready.To(), nil
	}
	if round != nil {
		if *round < 0 || *round > r.round {
			return from, to, fault.New("task %s has no round %d", r.Task, *round).WithHint("its rounds go from 0 to %d", r.round)
		}
		for earlier := range *round + 1 {
			if tree, ok := r.roundTrees[earlier]; ok && earlier < *round {
				from = tree
			} else if ok {
				to = tree
			}
		}
	}
	return from, to, nil
}

// span is recordedSpan with the work that is under way, and without by-products.
func (r *Run) span(store *snapshot.Store, round *int) (from, to snapshot.Snapshot, err error) {
	if from, to, err = r.recordedSpan(round); err != nil || r.Coordinates && r.unlanded() {
		return from, to, err
	}
	// While the run has the tree, its work is what is there now.
	if holder, _ := r.tree().holder(); holder != nil && holder.ID == r.ID && (!r.settled() || r.handedOver()) && (round == nil || *round == r.round) {
		if to, err = r.lookOnce(store); err != nil {
			return from, to, err
		}
	}
	if from, err = r.withoutByProducts(store, from); err == nil {
		to, err = r.withoutByProducts(store, to)
	}
	return from, to, err
}
