package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"farm/brief"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/pairs"
)

// checkFleet refuses a plan on a fleet before anything is written.
func (p Project) checkFleet(terms FleetTerms) error {
	_, err := findFleetProgram()
	if err == nil {
		_, err = pairs.LoadFleet()
	}
	if err != nil || terms.Uncommitted {
		return err
	}
	if head, _ := (git.Repo{Root: p.Root}).Commit("HEAD"); head == "" || !git.IsRoot(p.Root) { // Outside git, that is an error.
		return fault.New("%s has no commit, and only committed files leave this machine", p.Root).
			WithHint("commit them, or add --include-uncommitted")
	}
	return nil
}

// callFleet makes sure that the fleet can take the plan, and gives the remote the tree that the plan starts from.
func (c *Coordinator) callFleet(ctx context.Context) error {
	s := c.s
	fleet, err := s.openLink()
	if err != nil {
		return err
	}
	defer fleet.Close()
	c.fleet = &FleetTerms{Uncommitted: s.Fleet.Uncommitted, Refs: s.planRefs(), Rules: s.origin.Rules}
	if err := fleet.Check(ctx); err != nil {
		return err
	}
	if _, err := fleet.remote.list(ctx, c.fleet.Refs); err != nil { // A push has no short limit.
		return err
	}
	if !c.fleet.Uncommitted {
		if err := c.keepUncommittedHere(); err != nil {
			return err
		}
	}
	s.tell(Progress, "sending the starting tree to %s", fleet.remote.url)
	c.outpost = outpost{remote: fleet.remote, ref: c.fleet.Refs + "merged"}
	err = c.outpost.send(ctx, c.Start.Tree)
	c.fleet.Known = c.outpost.commit
	return err
}

// outpost is the plan's tree as the remote knows it. It follows the merged work
// at a distance, or each order would carry all that has been merged before it.
type outpost struct {
	remote            remote
	ref, commit, tree string
	// behind counts the tasks that have since started from a later tree.
	behind int
}

const mostBehind = 16

func (o *outpost) send(ctx context.Context, tree string, parents ...string) error {
	commit, err := o.remote.store.Commit(tree, "The tree of a plan", parents...)
	if err == nil {
		err = o.remote.put(ctx, Parcel{Ref: o.ref, Commit: commit})
	}
	if err == nil {
		o.commit, o.tree = commit, tree
	}
	return err
}

// termsFor returns those of a task that starts from tree, or nil in a local plan.
func (c *Coordinator) termsFor(tree snapshot.Snapshot) *FleetTerms {
	if c.fleet == nil {
		return nil
	}
	o := &c.outpost
	if tree.Tree != o.tree {
		o.behind++
	}
	if o.behind > mostBehind {
		ctx, cancel := context.WithTimeout(context.Background(), listingLimit) // The scheduler is waiting.
		defer cancel()
		o.behind, _ = 0, o.send(ctx, tree.Tree, o.commit) // Without it, the task's own push is larger, and reports what is wrong.
	}
	terms := *c.fleet
	terms.Known = o.commit
	return &terms
}

// keepUncommittedHere makes the last commit the plan's starting tree. Nothing
// that the plan merges, or sends back, can then hold the user's other files.
func (c *Coordinator) keepUncommittedHere() error {
	s := c.s
	// A checkout shows what is committed, whatever filters, submodules or marks in the index there are.
	private, lock, err := s.project.takeFreeCopy(forCommitted)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := private.CheckOut(s.origin.Heads[""]); err != nil {
		return err
	}
	files := s.project.newScanner(s.store, private.Dir, brief.Boundary{})
	committed, err := files.Take()
	if err != nil {
		return err
	}
	start, err := s.withLandedWork(bareTree(committed.Tree))
	if err != nil {
		return err
	}
	c.Start.Tree, c.origin.User.Tree, c.fleet.Rules = start.Tree, start.Tree, files.Rules()
	c.fleet.Rules.Hooks = "" // A copy has none.
	kept, err := s.store.Diff(start, bareTree(s.origin.User.Tree))
	if len(kept) > 0 {
		note := fmt.Sprintf("uncommitted, and so not sent to the fleet: %s; --include-uncommitted sends them", text.List(kept.Paths(), 3))
		c.notes = append(c.notes, note)
		c.Say("%s", note)
	}
	return cmp.Or(err, files.Save())
}

// withLandedWork adds to the committed tree each file that the plan has made
// of it in earlier calls, and that is still as it landed.
func (s *supervisor) withLandedWork(committed snapshot.Snapshot) (snapshot.Snapshot, error) {
	uncommitted, err := s.store.Diff(committed, bareTree(s.origin.User.Tree))
	if err != nil {
		return committed, err
	}
	byPlan := map[string]snapshot.Version{}
	for _, change := range uncommitted {
		byPlan[change.Path] = change.Old
	}
	for _, landed := range s.earlier {
		changes, err := s.store.Diff(landed.From, landed.To())
		if err != nil {
			return committed, err
		}
		for _, change := range changes {
			if byPlan[change.Path] == change.Old {
				byPlan[change.Path] = change.New
			}
		}
	}
	return s.store.Apply(committed, uncommitted.Where(func(c snapshot.Change) bool { return byPlan[c.Path] == c.New }))
}

// sweepRemote removes a plan's refs, but for those of a trip to which a resume will return. It returns a note if that fails.
func (r *Run) sweepRemote() []string {
	if r.Fleet == nil || !r.Coordinates {
		return nil
	}
	err := r.withStore(func(store *snapshot.Store) error {
		settings, err := pairs.LoadFleet()
		if err != nil {
			return err
		}
		remote := newRemote(store, settings.Remote)
		refs, err := remote.list(context.Background(), r.planRefs())
		refs = slices.DeleteFunc(refs, func(ref string) bool {
			task, err := r.project.run(path.Dir(strings.TrimPrefix(ref, r.planRefs())))
			return err == nil && task.trip != nil
		})
		for some := range slices.Chunk(refs, git.PathsPerCommand) {
			err = errors.Join(err, remote.remove(some...))
		}
		return err
	})
	if err != nil {
		return []string{fmt.Sprintf("%s* may be left on the remote: %v", r.planRefs(), err)}
	}
	return nil
}

func (r *Run) planRefs() string { return fleetRefs + r.ID + "/" }
