package farm

import (
	"time"

	"farm/brief"
	"farm/gate"
	"farm/pairs"
)

// format is the version of the records that this farm writes. docs/records.md describes it.
const format = 1

// Spec is all that is frozen about a run.
type Spec struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Task   string `json:"task"`
	Root   string `json:"root"`
	// Previous is the task's run before this one.
	Previous string `json:"previous,omitempty"`
	Session  string `json:"session"`

	Brief    brief.Brief     `json:"brief"`
	Steering []gate.Steering `json:"steering,omitempty"`
	Holdout  string          `json:"holdout,omitempty"`
	// HoldoutSteering is kept apart, as the worker must not learn of it.
	HoldoutSteering []gate.Steering `json:"holdout_steering,omitempty"`
	// Widened lists what `resume --allow` has added to the brief's Allowed.
	Widened []string `json:"widened,omitempty"`

	Host    pairs.Host     `json:"host"`
	Workers []pairs.Worker `json:"workers,omitempty"` // none for an external run
	Mux     string         `json:"mux"`

	Rounds      int           `json:"rounds"`
	Timeout     time.Duration `json:"timeout"`
	GateTimeout time.Duration `json:"gate_timeout"`
	BudgetUSD   float64       `json:"budget_usd,omitempty"`
	NoBaseline  bool          `json:"no_baseline,omitempty"`
	ReadOnly    bool          `json:"read_only,omitempty"`
	Fresh       bool          `json:"fresh,omitempty"`

	Tags []string `json:"tags,omitempty"`

	Thread *Thread `json:"thread,omitempty"`

	// Worktree is set for a run that works in a private copy.
	Worktree *pairs.Worktree `json:"worktree,omitempty"`
	// Plan names the plan that starts this run and merges its work. Fingerprint
	// tells that plan whether the run still answers what it asks.
	Plan           string `json:"plan,omitempty"`
	Fingerprint    string `json:"fingerprint,omitempty"`
	AllowUnchanged bool   `json:"allow_unchanged,omitempty"`
	// Coordinates says that the run is a plan's own, which has tasks in place of a worker.
	Coordinates bool `json:"coordinates,omitempty"`
	NoLand      bool `json:"no_land,omitempty"`
	// PlanFile tells apart two plans whose files have one name.
	PlanFile string `json:"plan_file,omitempty"`
	// Fleet is set for a plan, and each task of it, whose workers are on other machines.
	Fleet *FleetTerms `json:"fleet,omitempty"`
}

func (s Spec) external() bool { return len(s.Workers) == 0 && !s.Coordinates }
