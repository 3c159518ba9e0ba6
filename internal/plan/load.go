package plan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"farm/brief"
	"farm/farm"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/text"
	"farm/internal/worktree"
	"farm/mux"
	"farm/pairs"
)

// Request asks to run a plan.
type Request struct {
	Targets            []string `arg:"" predictor:"task" sep:"none" name:"plan" help:"A plan's TOML file, or the names of tasks whose briefs exist."`
	Jobs               *int     `short:"j" placeholder:"N" help:"How many tasks run at once. Default: the plan's max_parallel, or 4."`
	NoLand             bool     `help:"Merge and check, but leave the working files alone until 'farm land'."`
	Fresh              bool     `help:"Also repeat the tasks that have passed."`
	Fleet              bool     `help:"Run the tasks on the machines that [fleet] in your config names."`
	IncludeUncommitted bool     `help:"With --fleet: also send uncommitted and untracked files. Ignored files never leave."`
	farm.Settings
}

// Plan is a plan with all its tasks checked and frozen.
type Plan struct {
	Name     string `json:"name"`
	Parallel int    `json:"parallel"`
	Accept   string `json:"accept"`
	// Again is the command that goes on with it.
	Again string `json:"again"`
	// Tasks are in an order in which they can run.
	Tasks []Task `json:"tasks"`

	config pairs.Config
	file   string
	fleet  *farm.FleetTerms
}

// Task is one task of a plan.
type Task struct {
	Spec       farm.Spec     `json:"spec"`
	Choice     string        `json:"choice"`
	Needs      []string      `json:"needs,omitempty"`
	Approve    bool          `json:"approve,omitempty"`
	Retry      int           `json:"retry,omitempty"`
	RetryDelay time.Duration `json:"retry_delay,omitempty"`
}

func isFile(target string) bool { return strings.ContainsAny(target, "./") }

func isTOML(target string) bool { return strings.EqualFold(filepath.Ext(target), ".toml") }

// NameOf returns the name by which other commands know the plan in a file. Any other text is a name already.
func NameOf(target string) string {
	if !isTOML(target) {
		return target
	}
	stem := farm.SafeName(strings.TrimSuffix(filepath.Base(target), filepath.Ext(target)))
	if strings.Contains(stem, "plan") {
		return stem
	}
	return farm.SafeName("plan-" + stem)
}

// Load reads and checks a plan. It starts and writes nothing.
func Load(project farm.Project, q Request) (*Plan, error) {
	config, err := pairs.Load(project.Root)
	if err != nil {
		return nil, err
	}
	plan := &Plan{config: config, Again: text.ShellWords(append([]string{"farm", "run"}, q.Targets...)...)}
	if err := plan.choosePlace(&q); err != nil {
		return nil, err
	}
	written, path, err := plan.read(project.Root, q.Targets)
	if err != nil {
		return nil, err
	}
	plan.file = path
	if plan.Parallel, plan.Accept = *cmp.Or(q.Jobs, written.MaxParallel, new(4)), written.Accept; plan.Parallel < 1 {
		return nil, fault.New("at least one task must run at a time").WithHint("raise -j or max_parallel")
	}
	entries, err := expand(project.Root, written.Tasks)
	if err == nil {
		entries, err = ordered(entries)
	}
	if err != nil {
		return nil, err
	}
	if q.Mux, err = mux.Choose(q.Mux, config.Mux); err != nil {
		return nil, err
	}
	project = project.WithFixedHistory()
	var made, commands []string
	for _, e := range entries {
		task, err := plan.freeze(project, q.Settings, e, path, made)
		if err != nil {
			return nil, fmt.Errorf("task %s: %w", e.Name, err)
		}
		plan.Tasks, made, commands = append(plan.Tasks, task), append(made, task.Spec.Brief.Boundary.Allow...), append(commands, task.Spec.Brief.Accept)
	}
	if plan.Accept != "" {
		script, err := gate.Parse(plan.Accept)
		if err == nil {
			err = script.Check(project.Root, brief.Boundary{Allow: made}, "")
		}
		if err != nil {
			return nil, fmt.Errorf("the plan's accept: %w", err)
		}
	}
	return plan, worktree.CheckSupplies(context.Background(), project.Root, config.Worktree, strings.Join(append(commands, plan.Accept), "\n"))
}

// choosePlace deals with the flags that send a plan to a fleet.
func (p *Plan) choosePlace(q *Request) error {
	switch {
	case !q.Fleet && q.IncludeUncommitted:
		return fault.New("--include-uncommitted is for a plan on a fleet").WithHint("add --fleet, or drop it: a local plan always starts from your files as they are")
	case !q.Fleet:
		return nil
	case q.Mux != "" && q.Mux != mux.None:
		return fault.New("on a fleet, each machine chooses where its workers are shown").WithHint("drop --mux")
	}
	q.Mux, p.fleet, p.Again = mux.None, &farm.FleetTerms{Uncommitted: q.IncludeUncommitted}, p.Again+" --fleet"
	if q.IncludeUncommitted {
		p.Again += " --include-uncommitted"
	}
	return nil
}

// read returns the plan as written, and the path of its file, if it has one.
func (p *Plan) read(root string, targets []string) (written file, path string, err error) {
	if !slices.ContainsFunc(targets, isFile) {
		for _, name := range targets {
			written.Tasks = append(written.Tasks, entry{Name: name, Brief: ".farm/" + name + "-brief.md"})
		}
		sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(targets)), " ")))
		p.Name = fmt.Sprintf("plan-%.4x", sum)
		return written, "", nil
	}
	if len(targets) > 1 || !isTOML(targets[0]) {
		return written, "", fault.New("run takes one file that ends in .toml, or the names of tasks").WithHint("see `farm run --help`")
	}
	if path = targets[0]; !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	source, err := text.ReadFile(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return written, "", fault.New("there is no plan at %s", path).WithHint("paths start from the project's root")
	} else if err != nil {
		return written, "", err
	}
	p.Name = NameOf(path)
	written, err = parse(targets[0], source)
	path, _ = filepath.EvalSymlinks(path) // It has just been read.
	return written, path, err
}

// freeze checks one task as a dispatch would. made is what the tasks before it may create.
func (p *Plan) freeze(project farm.Project, settings farm.Settings, e entry, planFile string, made []string) (Task, error) {
	inline := e.Goal != "" || e.Accept != "" || len(e.Allow)+len(e.Deny)+len(e.Context) > 0
	switch {
	case e.Name == p.Name:
		return Task{}, fault.New("the plan itself has that name").WithHint("rename one of them")
	case e.Brief != "" && inline:
		return Task{}, fault.New("it has a brief, and also goal, context, allow, deny or accept").WithHint("keep one of the two")
	case e.Retry < 0:
		return Task{}, fault.New("retry cannot be negative")
	case e.Holdout != "" && strings.HasPrefix(planFile, project.Root+"/"):
		return Task{}, fault.New("it has a holdout, and the plan lies in the project, where workers can read it").WithHint("move the plan out of the project")
	}
	q := farm.Request{
		BriefRequest: farm.BriefRequest{Task: e.Name, Goal: e.Goal, Context: e.Context, Allow: e.Allow, Deny: e.Deny, Accept: e.Accept, ReadOnly: e.ReadOnly, Force: true},
		Settings:     settings, Holdout: e.Holdout, Fleet: p.fleet,
	}
	if missing := q.Missing(); e.Brief == "" && len(missing) > 0 {
		return Task{}, fault.New("it lacks %s", strings.ReplaceAll(strings.Join(missing, " and "), "--", "")).WithHint(`give goal, allow and accept, or brief = "FILE"`)
	}
	q.Worker, q.Rounds = cmp.Or(settings.Worker, e.Worker), cmp.Or(settings.Rounds, e.Rounds)
	if e.Timeout.Duration > 0 {
		q.Timeout = cmp.Or(settings.Timeout, &e.Timeout.Duration)
	}
	q.Tag = slices.Concat(settings.Tag, e.Tags)
	if len(e.Needs) > 0 {
		q.Made = made
	}
	var err error
	if q.File, err = findBrief(e.Brief, project.Root, planFile); err != nil {
		return Task{}, err
	}
	prepared, err := project.PrepareWith(p.config, q)
	if err != nil {
		return Task{}, err
	}
	spec := prepared.Spec()
	spec.AllowUnchanged = e.AllowUnchanged != nil && *e.AllowUnchanged
	return Task{Spec: spec, Choice: prepared.Choice(), Needs: e.Needs, Approve: e.Approve, Retry: e.Retry, RetryDelay: e.RetryDelay.Duration}, nil
}

// findBrief looks from the project's root, beside the plan and under .farm/.
func findBrief(name, root, planFile string) (string, error) {
	if name == "" || filepath.IsAbs(name) {
		return name, nil
	}
	for _, dir := range []string{root, filepath.Dir(cmp.Or(planFile, root+"/x")), filepath.Join(root, ".farm")} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name), nil
		}
	}
	return "", fault.New("there is no brief at %s", name).WithHint("`farm brief` writes one")
}

const (
	planFile   = "plan.json"
	statesFile = "states.jsonl"
)

// Start starts the plan, or goes on with it.
func (p *Plan) Start(project farm.Project, q Request) (*farm.Run, error) {
	return project.StartPlan(farm.PlanRequest{
		Name: p.Name, File: p.file, Config: p.config, BudgetUSD: *cmp.Or(q.Budget, new(0.0)), NoLand: q.NoLand, Fresh: q.Fresh, Fleet: p.fleet,
		Write: func(dir string) error {
			return errors.Join(os.RemoveAll(filepath.Join(dir, statesFile)), os.RemoveAll(answersFile(dir, false)),
				renameio.WriteFile(filepath.Join(dir, planFile), farm.Encode(p), 0o600))
		},
	})
}

func frozen(dir string) (*Plan, error) {
	data, err := os.ReadFile(filepath.Join(dir, planFile))
	if err != nil {
		return nil, err
	}
	var plan Plan
	return &plan, json.Unmarshal(data, &plan)
}
