package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"farm/brief"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/journal"
	"farm/internal/proc"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/internal/worker"
	"farm/mux"
	"farm/pairs"
)

// WindowCommand is the hidden command that a multiplexer's window runs.
const WindowCommand = "_window"

// begin gets the window and the tree, and for a new run the tree that it is judged from.
func (s *supervisor) begin(ctx context.Context) (err error) {
	if err := errors.Join(s.linkLog(), s.openWindow()); err != nil {
		return err
	}
	// Only now: a multiplexer's server that was just started must not count as a leftover.
	if s.family, err = proc.Adopt(s.ID); err != nil {
		return err
	}
	if s.inCopy() {
		return s.beginInCopy(ctx)
	}
	if s.treeLock, err = s.project.mainTree().take(ctx, s.Task, s.waitingFor); err != nil {
		return err
	}
	if err := s.hold(s.treeLock); err != nil {
		return err
	}
	if s.start == nil {
		return s.startOut(ctx)
	}
	if s.afterCrash { // Taking the tree has recorded what its worker left, and this catches up with that.
		s.tell(Progress, "going on from where the last supervisor died")
	}
	scanner, err := s.scanner(s.store)
	if err != nil {
		return err
	}
	s.files = scanner
	return s.takeStock()
}

func (s *supervisor) waitingFor(holder string) {
	s.waited = true
	s.tell(Progress, "waiting for %s, which is working in this tree", holder)
}

func (s *supervisor) openWindow() error {
	// herdr opens a pane for each agent when its turn comes.
	onTerminal := slices.ContainsFunc(s.Workers, func(w pairs.Worker) bool { _, isAgent := worker.AgentFor(w, true); return !isAgent })
	if s.Mux == mux.None || s.checkOnly || s.Mux == mux.Herdr && !onTerminal {
		return nil
	}
	pane, err := mux.Open(s.Mux, s.window())
	if err != nil {
		return err
	}
	return s.record(Event{Kind: Shown, Pane: pane, Text: fmt.Sprintf("shown in %s pane %s", s.Mux, pane)})
}

func (s *supervisor) window() mux.Window {
	open, _ := os.ReadDir(s.project.record("open")) // It only decides between a split and a tab.
	return mux.Window{Name: "farm-" + s.Task, Dir: s.place, Argv: []string{proc.Self(), WindowCommand, s.dir}, Tab: len(open) > 1}
}

// startOut fixes the tree that the run is judged from.
func (s *supervisor) startOut(ctx context.Context) error {
	var start Start
	var locating errgroup.Group
	if git.IsRoot(s.Root) {
		locating.Go(func() error {
			position, err := git.Locate(s.Root)
			start.Position = &position
			if err != nil {
				return fault.New("git cannot read the repository in %s: %v", s.Root, err)
			}
			return position.SaveIndex(s.file("index"))
		})
	}
	found, err := s.firstSnapshot()
	if err := cmp.Or(locating.Wait(), err); err != nil {
		return err
	}
	start.Rules, start.Heads = s.files.Rules(), headsOf(s.Root, s.files.Rules(), start.Position)
	if last := found.lastRun; last != nil {
		start.Inherited, start.Heads = last.ID, last.start.Heads
		if start.Position != nil && last.start.Position != nil {
			start.Position.Hooks = last.start.Position.Hooks
		}
		if err := s.inheritTerms(last, found.inherited); err != nil {
			return err
		}
	}
	return s.startFrom(ctx, start, found)
}

// startFrom runs the baseline, and records the starting tree.
func (s *supervisor) startFrom(ctx context.Context, start Start, found firstLook) (err error) {
	if len(s.Brief.Unenforced) > 0 {
		s.tell(Noted, "not enforced: %s", text.Line(text.List(s.Brief.Unenforced, 3), 300))
	}
	tree := found.tree
	if !s.NoBaseline {
		if tree, err = s.runBaseline(ctx, tree); err != nil {
			return err
		}
	}
	base, err := s.store.Apply(tree, found.inherited.Reversed())
	if err != nil {
		return err
	}
	if !s.inCopy() {
		if err := s.noteUnresolved(base, start.Position); err != nil {
			return err
		}
	}
	err = s.record(Event{Kind: Started, Start: &start, Base: &base, Tree: &tree})
	// After a power cut, undo needs this record. If the sync fails, so do later writes.
	s.syncing.Go(func() { _ = journal.Sync(s.journal()) })
	return err
}

// headsOf finds the commit of each checkout in the project.
func headsOf(root string, rules snapshot.Rules, top *git.Position) map[string]string {
	heads := map[string]string{}
	for dir := range rules.Repos {
		if dir == "" && top != nil {
			heads[dir] = top.Head
		} else {
			heads[dir], _ = git.Repo{Root: filepath.Join(root, dir)}.Commit("HEAD") // Without one, all its files count as uncommitted.
		}
	}
	return heads
}

// runBaseline runs the gate before any work, and returns the tree as it is afterwards.
func (s *supervisor) runBaseline(ctx context.Context, before snapshot.Snapshot) (snapshot.Snapshot, error) {
	s.tell(Progress, "baseline: %s", text.Line(s.Brief.Accept, 200))
	result, err := s.runGate(ctx, s.Brief.Accept, s.print)
	if err != nil {
		return before, err
	}
	if err := s.record(Event{Kind: Baseline, Gate: &result, Tree: &before, Text: "baseline " + describeGate(result)}); err != nil {
		return before, err
	}
	if err := s.checkBaseline(result); err != nil {
		return before, err
	}
	after, err := s.files.Take()
	if err != nil {
		return before, err
	}
	if _, err := s.learnByProducts(before, before, after); err != nil {
		return before, err
	}
	if before, err = s.withoutByProducts(s.store, before); err != nil {
		return before, err
	}
	if after, err = s.withoutByProducts(s.store, after); err != nil {
		return before, err
	}
	rewritten, err := s.store.Diff(before, after)
	if len(rewritten) > 0 {
		s.tell(Noted, "the gate changed files before the work, which is judged from there: %s", text.List(rewritten.Paths(), 3))
	}
	return after, err
}

// checkBaseline refuses a gate that has shown that it can never go green.
func (s *supervisor) checkBaseline(result gate.Result) error {
	if result.State == gate.TimedOut {
		return fault.New("the acceptance command did not end within %s, before any work was done", s.GateTimeout).
			WithHint("raise --gate-timeout or run fewer tests; if the hang is what the task is to fix, add --no-baseline. Its output is in %s", logFile(s.Task))
	}
	if result.State == gate.Red && strings.Contains(s.Brief.Accept, "grep") {
		for line := range strings.Lines(result.Output) {
			if strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(line, s.Root+"/"), "./"), ownFolder+"/") {
				return gate.OwnFilesError("a search")
			}
		}
	}
	return nil
}

// takeStock deals with what was edited while no supervisor was there. Undo will
// not take that without --force, and what `resume --mine` has named joins the starting tree.
func (s *supervisor) takeStock() error {
	now, err := s.look(s.store, s.files)
	if err != nil {
		return err
	}
	if !s.external() {
		edited, err := s.store.Diff(s.left, now)
		if err == nil && len(edited) > 0 {
			err = s.record(Event{Kind: Edited, Paths: edited.Paths()})
		}
		if err != nil {
			return err
		}
	}
	if len(s.claimed) == 0 {
		return nil
	}
	changes, err := s.store.Diff(s.base, now)
	if err != nil {
		return err
	}
	claimed := changes.Where(under(s.claimed))
	base, err := s.store.Apply(s.base, claimed)
	if err != nil {
		return err
	}
	s.tell(Noted, "the caller's own edits, and not judged: %s", text.List(claimed.Paths(), 5))
	return s.record(Event{Kind: Rebased, Base: &base})
}

// under accepts the changes at or below any of paths, which may be globs.
func under(paths []string) func(snapshot.Change) bool {
	return func(c snapshot.Change) bool { return brief.Boundary{Allow: paths}.Permits(c.Path) }
}
