package farm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"farm/brief"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/proc"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/internal/worktree"
	"farm/pairs"
)

// StagedVerdict is the pre-commit gate's answer.
type StagedVerdict struct {
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	Tree    string  `json:"tree"`
	// Where is "in place" or "copy", or "" if nothing had to run.
	Where string        `json:"where"`
	Gates []*StagedGate `json:"gates"`
}

// StagedGate is one command that a commit has to pass.
type StagedGate struct {
	// Names lists the gates and tasks that have this command.
	Names   []string `json:"names"`
	Command string   `json:"command"`
	// Receipt says that it did not run, as it was green on this tree before.
	Receipt bool `json:"receipt"`
	gate.Result

	script  *gate.Script
	timeout time.Duration
	env     []string
}

// commitCheck is one run of the pre-commit gate.
type commitCheck struct {
	Project
	StagedVerdict
	config   pairs.Config
	stage    git.Stage
	progress func(line string)
}

// GateStaged judges exactly what is staged. With fresh set, it uses no receipt.
func (p Project) GateStaged(ctx context.Context, fresh bool, progress func(line string)) (StagedVerdict, error) {
	if !git.IsRoot(p.Root) {
		return StagedVerdict{}, fault.New("%s is not a git repository, so nothing is staged", p.Root)
	}
	c := commitCheck{Project: p, progress: progress, StagedVerdict: StagedVerdict{Outcome: Passed, Gates: []*StagedGate{}}}
	stage, err := git.ReadStage(p.Root, snapshot.ConfigFile)
	if err := cmp.Or(err, git.LeaveHook()); err != nil {
		return StagedVerdict{}, err
	}
	if c.config, err = p.stagedConfig(stage.File); err != nil {
		return StagedVerdict{}, err
	}
	c.stage, c.Tree = stage, stage.Tree
	head := sync.OnceValues(func() (string, error) { return git.Repo{Root: p.Root}.Commit("HEAD") })
	tasks, err := p.stagedTasks(stage, head)
	if err != nil {
		return StagedVerdict{}, err
	}
	if err := c.gather(tasks); err != nil {
		return StagedVerdict{}, err
	}
	if !fresh {
		c.useReceipts(c.Tree)
	}
	if len(c.pending()) > 0 {
		if err := c.runPending(ctx, !fresh && len(tasks) > 0); err != nil {
			return StagedVerdict{}, err
		}
	}
	for _, task := range tasks {
		if c.Outcome == Passed && task.CommittedOn == nil {
			parent, headErr := head()
			task.CommittedOn = &parent
			err = errors.Join(err, headErr, p.saveUncommitted(task))
		}
	}
	return c.StagedVerdict, err
}

// stagedConfig loads the configuration with the project's file as it is staged, if it is tracked.
func (p Project) stagedConfig(staged *string) (pairs.Config, error) {
	if onDisk, _ := os.ReadFile(pairs.ProjectFile(p.Root)); staged == nil || string(onDisk) == *staged {
		return pairs.Load(p.Root)
	}
	root := p.record("staged")
	if err := cmp.Or(os.MkdirAll(root, 0o700), writeOwnFile(root, snapshot.ConfigFile, *staged)); err != nil {
		return pairs.Config{}, err
	}
	return pairs.Load(root)
}

// gather lists each command that the commit has to pass, once.
func (c *commitCheck) gather(tasks []uncommitted) error {
	add := func(name, command string, timeout time.Duration, env ...string) error {
		command = strings.TrimSpace(command)
		if i := slices.IndexFunc(c.Gates, func(g *StagedGate) bool { return g.Command == command }); i >= 0 {
			c.Gates[i].Names, c.Gates[i].timeout = append(c.Gates[i].Names, name), max(c.Gates[i].timeout, timeout)
			return nil
		}
		script, err := gate.Parse(command)
		if err != nil {
			return fmt.Errorf("gate %s: %w", name, err)
		}
		c.Gates = append(c.Gates, &StagedGate{Names: []string{name}, Command: command, script: script, timeout: timeout, env: env})
		return nil
	}
	var err error
	touched := slices.Collect(maps.Keys(c.stage.Touched))
	for _, name := range slices.Sorted(maps.Keys(c.config.Gates)) {
		if g := c.config.Gates[name]; len(g.Paths) == 0 || slices.ContainsFunc(touched, brief.Boundary{Allow: g.Paths}.Permits) {
			err = errors.Join(err, add(name, g.Run, c.config.Limits.GateTimeout))
		}
	}
	for _, task := range tasks {
		for _, command := range task.Commands {
			err = errors.Join(err, add("task "+task.Task, command, task.Timeout, task.Env...))
		}
	}
	return err
}

func (c *commitCheck) pending() []*StagedGate {
	return slices.DeleteFunc(slices.Clone(c.Gates), func(g *StagedGate) bool { return g.Receipt })
}

func (c *commitCheck) useReceipts(tree string) {
	for _, g := range c.pending() {
		if g.Receipt = c.receipts().Has(tree, g.script); g.Receipt {
			g.State = gate.Green
		}
	}
}

// runPending runs the gates that have no receipt, where the files are exactly the staged ones.
func (c *commitCheck) runPending(ctx context.Context, afterDispatch bool) error {
	inPlace, err := c.stage.MatchesFiles()
	if err := cmp.Or(err, c.makeRecords()); err != nil {
		return err
	}
	if inPlace && afterDispatch {
		// A dispatch names a tree by its bytes on disk. With converted line ends,
		// LFS or submodules, git has another name for the same files.
		if tree, err := c.rawTree(); err == nil {
			if c.useReceipts(tree); len(c.pending()) == 0 {
				return nil
			}
		}
	}
	if inPlace {
		// A task that is running, or is about to, may change the files under the gates.
		if lock, err := proc.TryLock(c.mainTree().lockFile); err == nil {
			defer lock.Close()
			if holder, err := c.mainTree().holder(); err == nil && (holder == nil || holder.settled() && !holder.handedOver()) {
				c.Where = "in place"
				return c.runIn(ctx, worktree.Copy{Main: c.Root, Dir: c.Root}, os.Environ(), c.stage.Edited)
			}
		}
	}
	private, err := c.newCopy("staged")
	if err != nil {
		return err
	}
	lock, err := proc.AwaitLock(ctx, c.copyTree(private.Dir).lockFile)
	if err != nil {
		return err
	}
	defer lock.Close()
	c.Where = "copy"
	c.progress("the working files are not just what is staged, so the gates run in a copy")
	if err := private.CheckOut(c.Tree); err != nil {
		return err
	}
	setup := c.runner(os.Environ(), c.config.Limits.GateTimeout)
	if err := private.Prepare(ctx, worktree.Supplies{Worktree: c.config.Worktree, Mirror: true, Runner: setup, Progress: c.progress}); err != nil {
		return err
	}
	return c.runIn(ctx, private, private.Env(os.Environ()), private.Edited)
}

func (c *commitCheck) rawTree() (string, error) {
	store, err := c.openStore()
	if err != nil {
		return "", err
	}
	shot, err := c.newScanner(store, c.Root, brief.Boundary{}).Take()
	return shot.Tree, errors.Join(err, store.Close())
}

func (c *commitCheck) runner(env []string, timeout time.Duration) gate.Runner {
	return gate.Runner{Env: append(env, freshBytecode), Timeout: timeout, Family: proc.Family{Mark: rand.Text()}, Masker: c.Masker()}
}

// sideBySide bounds the gates that run at once.
const sideBySide = 8

func (c *commitCheck) runIn(ctx context.Context, place worktree.Copy, env []string, edited func() ([]string, error)) error {
	pending := c.pending()
	var running errgroup.Group
	running.SetLimit(sideBySide)
	for _, g := range pending {
		c.progress(strings.Join(g.Names, ", ") + ": " + text.Line(g.Command, 300))
		running.Go(func() error {
			script, err := gate.Parse(place.Retarget(g.Command))
			if err != nil {
				return err
			}
			runner := c.runner(slices.Concat(env, g.env), g.timeout)
			runner.Dir = place.Dir
			g.Result, err = runner.Run(ctx, script)
			return err
		})
	}
	if err := running.Wait(); err != nil {
		return err
	}
	rewritten, err := edited()
	for _, g := range pending {
		if g.State != gate.Green {
			c.Outcome, c.Reason = Failed, strings.Join(g.Names, ", ")+": "+describeGate(g.Result)
		} else {
			g.Output = ""
		}
		if err == nil && (len(rewritten) == 0 || g.State != gate.Green) {
			err = c.receipts().Record(c.Tree, g.script, g.State)
		}
	}
	if c.Outcome == Passed && len(rewritten) > 0 {
		c.Outcome = Failed
		c.Reason = "files changed while the gates ran, so what passed is not what is staged; stage that form of: " + text.List(rewritten, 5)
	}
	return err
}
