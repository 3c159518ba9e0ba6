package farm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"farm/brief"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/worker"
	"farm/internal/worktree"
	"farm/mux"
	"farm/pairs"
)

// Request asks for a run.
type Request struct {
	BriefRequest
	Settings
	NoBaseline bool   `help:"Skip the gate run before the worker starts."`
	Holdout    string `placeholder:"CMD" help:"A second acceptance command that the worker never sees."`
	Worktree   bool   `help:"Work in a private copy, then land the result."`
	External   bool   `help:"Freeze and print the prompt. Bring your own worker, then run 'farm gate TASK'."`
	Fresh      bool   `help:"Start from the tree as it is, even if it holds changes of the task's last, unpassed run."`

	Thread *Thread `kong:"-"`

	// For a task of a plan: File is its brief where that is not under .farm/, and Made is what the tasks before it may create.
	File string   `kong:"-"`
	Made []string `kong:"-"`
	// Fleet is set where the plan runs on one.
	Fleet *FleetTerms `kong:"-"`
}

// Prepared is a request that has been checked, and for which nothing has been written yet.
type Prepared struct {
	project   Project
	spec      Spec
	choice    string
	fromFlags bool
}

// Prepare checks all that can be checked without running anything.
func (p Project) Prepare(q Request) (*Prepared, error) {
	config, err := pairs.Load(p.Root)
	if err != nil {
		return nil, err
	}
	return p.PrepareWith(config, q)
}

// PrepareWith is Prepare under a configuration that the caller has.
func (p Project) PrepareWith(config pairs.Config, q Request) (*Prepared, error) {
	err := cmp.Or(checkTaskName(q.Task), q.check(), p.checkRoot())
	if err != nil {
		return nil, err
	}
	spec := Spec{
		Format: format, Task: q.Task, Root: p.Root, Holdout: q.Holdout, Mux: mux.None,
		Rounds: config.Limits.Rounds, Timeout: config.Limits.Timeout, GateTimeout: config.Limits.GateTimeout,
		NoBaseline: q.NoBaseline, ReadOnly: q.ReadOnly, Fresh: q.Fresh, Thread: q.Thread, Fleet: q.Fleet,
	}
	q.limit(&spec)
	if q.Rounds != nil {
		spec.Rounds = *q.Rounds
	}
	if spec.Brief, err = p.findBrief(q.BriefRequest, q.File); err != nil {
		return nil, err
	}
	if q.Worktree {
		spec.Worktree = &config.Worktree
		if err := worktree.CheckSupplies(context.Background(), p.Root, config.Worktree, spec.Brief.Accept); err != nil {
			return nil, err
		}
	}
	if err := readGates(&spec, q.Made); err != nil {
		return nil, err
	}
	if spec.Host, err = pairs.ResolveHost(q.As); err != nil {
		return nil, err
	}
	choice := "an external worker"
	if q.External && q.Worker != "" {
		return nil, fault.New("--external and --worker exclude each other").WithHint("drop one of them")
	} else if !q.External {
		if choice, err = p.staff(&spec, config, q.Settings); err != nil {
			return nil, err
		}
	}
	return &Prepared{project: p, spec: spec.identified(), choice: choice, fromFlags: q.given()}, checkCrew(spec)
}

// identified gives a spec the names of a new run.
func (s Spec) identified() Spec {
	s.ID, s.Session = time.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:6]), uuid.NewString()
	return s
}

// Choice says which worker the request has come to, and why.
func (d *Prepared) Choice() string { return d.choice }

// Spec returns what the request has come to.
func (d *Prepared) Spec() Spec { return d.spec }

// checkRoot keeps a command typed in the wrong place from copying all that the user owns.
func (p Project) checkRoot() error {
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	if (p.Root == home || p.Root == "/") && !git.IsRoot(p.Root) {
		return fault.New("%s is not a project", p.Root).WithHint("run farm in the project's folder, or name it with -C")
	}
	return nil
}

// readGates checks the acceptance commands, and notes the files that steer the visible one.
func readGates(spec *Spec, made []string) error {
	creatable := brief.Boundary{Allow: slices.Concat(spec.Brief.Boundary.Allow, made), Deny: spec.Brief.Boundary.Deny}
	script, err := gate.Parse(spec.Brief.Accept)
	if err != nil {
		return err
	}
	if err := script.Check(spec.Root, creatable, spec.Brief.Text); err != nil {
		return err
	}
	spec.Steering = script.Steering(spec.Root)
	if spec.Holdout == "" {
		return nil
	}
	if script, err = gate.Parse(spec.Holdout); err == nil {
		err = script.Check(spec.Root, creatable, spec.Brief.Text)
	}
	if err != nil {
		return fmt.Errorf("--holdout: %w", err)
	}
	for _, rule := range script.Steering(spec.Root) {
		if !slices.Contains(spec.Steering, rule) {
			spec.HoldoutSteering = append(spec.HoldoutSteering, rule)
		}
	}
	return nil
}

// Preview is what a dispatch would do.
type Preview struct {
	BriefSummary
	// Protected lists the files that steer the acceptance command.
	Protected []string `json:"protected"`
	// Unenforced lists the entries of the boundary that are no paths.
	Unenforced []string `json:"unenforced"`
	Worker     string   `json:"worker"`
	Choice     string   `json:"choice"`
	Mux        string   `json:"mux"`
	Argv       []string `json:"argv"`
}

// Preview describes the dispatch without making it.
func (d *Prepared) Preview() Preview {
	r := &Run{project: d.project, dir: d.project.record("runs", d.spec.ID)}
	r.Spec, r.place = d.spec, d.spec.Root
	preview := Preview{
		BriefSummary: summarize(r.Task, r.Brief), Protected: r.protected(), Unenforced: append([]string{}, r.Brief.Unenforced...),
		Worker: r.workerName(), Choice: d.choice, Mux: r.Mux, Argv: []string{},
	}
	if !r.external() {
		turn := r.turn()
		preview.Argv = worker.For(turn.Worker).Argv(turn)
		if agent, ok := worker.AgentFor(turn.Worker, true); ok && r.Mux == mux.Herdr {
			preview.Argv = append([]string{turn.Worker.CLI}, agent.Args(turn)...)
		}
	}
	return preview
}

// Dispatch freezes the request and starts its supervisor.
func (d *Prepared) Dispatch() (*Run, error) {
	p, spec := d.project, d.spec
	lock, err := p.lockTask(spec.Task)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := p.mainTree().checkNoExternalRun(spec.Task); err != nil && spec.Worktree == nil {
		return nil, err
	}
	if err := makeOwnFolder(p.Root); err != nil {
		return nil, err
	}
	if d.fromFlags {
		if err := writeOwnFile(p.Root, briefFile(spec.Task), spec.Brief.Text); err != nil {
			return nil, err
		}
	}
	r, err := p.create(spec, d.choice+"; mux "+spec.Mux)
	if err != nil {
		return nil, err
	}
	return r, r.launch(lock)
}

// create starts the journal of a new run. The caller has the task's lock.
func (p Project) create(spec Spec, firstLine string) (*Run, error) {
	spec.Previous = p.latestID(spec.Task)
	r := &Run{project: p, dir: p.record("runs", spec.ID)}
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return nil, err
	}
	if err := r.add(Event{Kind: Dispatched, Spec: &spec, Text: firstLine}); err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir))
	}
	if spec.Plan == "" {
		if err := writeOwnFile(p.Root, lastRunFile, spec.ID); err != nil {
			return nil, err
		}
	}
	return r, r.becomeLatest()
}
