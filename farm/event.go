package farm

import (
	"cmp"
	"slices"
	"time"

	"farm/brief"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/worker"
	"farm/mux"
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

// Start is what a run found before its first turn.
type Start struct {
	Rules snapshot.Rules    `json:"rules"`
	Heads map[string]string `json:"heads,omitempty"`
	// Position is nil outside git.
	Position *git.Position `json:"position,omitempty"`
	// Inherited is the run whose changes were still in the tree.
	Inherited string `json:"inherited,omitempty"`
}

// Kind says what an Event tells of.
type Kind string

// The kinds of event. The comments name the fields that each sets.
const (
	Dispatched  Kind = "dispatched"  // Spec
	Resumed     Kind = "resumed"     // Spec; Paths that the caller claims
	Amended     Kind = "amended"     // Spec
	Rechecked   Kind = "rechecked"   // the gate is to run, and no worker
	Launched    Kind = "launched"    // Socket of a new supervisor
	Shown       Kind = "shown"       // Pane; Agent if herdr runs one there
	Progress    Kind = "progress"    // only Text
	Noted       Kind = "noted"       // Text, for the verdict's notes
	Baseline    Kind = "baseline"    // Gate; Tree from before it ran
	Started     Kind = "started"     // Start; Base; Tree as the worker finds it
	Rebased     Kind = "rebased"     // Base
	ByProducts  Kind = "by_products" // Paths
	Lost        Kind = "lost"        // Paths that the gate made again after they were wiped
	SetAside    Kind = "set_aside"   // Paths, and the Tree that has them
	PutBack     Kind = "put_back"
	TurnStarted Kind = "turn_started" // Worker
	Asked       Kind = "asked"        // Text says why a person is needed; Screen
	Answered    Kind = "answered"
	Messaged    Kind = "messaged"   // only Text
	Steered     Kind = "steered"    // an extra turn, for messages, is next
	Spent       Kind = "spent"      // Usage
	TurnEnded   Kind = "turn_ended" // Worker as it ran; Failed
	Worked      Kind = "worked"     // Tree
	Gated       Kind = "gated"      // Gate
	Corrected   Kind = "corrected"  // Round is the new one
	Ended       Kind = "ended"      // Verdict
	Posted      Kind = "posted"     // Post
	Refused     Kind = "refused"    // Error
	Edited      Kind = "edited"     // Paths that changed while no supervisor was there
	Sourced     Kind = "sourced"    // Origin of the work in a private copy
	Placed      Kind = "placed"     // Place, the copy
	Moved       Kind = "moved"      // Base and Tree that the copy is to have next
	Readied     Kind = "readied"    // Ready
	LandAsked   Kind = "land_asked" // Force
	Landing     Kind = "landing"    // Base and Tree: the user's files before and after
	Landed      Kind = "landed"     // Base and Tree for undo; neither for a task of a plan
	Departed    Kind = "departed"   // Ticket of a trip to another machine
	Heard       Kind = "heard"      // Pulse, without its log
	Retried     Kind = "retried"    // Text says why another machine has the task
	Returned    Kind = "returned"   // the trip is over, and its work recorded
	Saved       Kind = "saved"      // Tree that is about to be overwritten
	Undone      Kind = "undone"     // Undo
)

// Event is one record of a run's journal.
type Event struct {
	Time  time.Time `json:"time"`
	Kind  Kind      `json:"kind"`
	Round int       `json:"round"`
	// Text is the line of progress that the event makes, if any.
	Text string `json:"text,omitempty"`

	Spec    *Spec              `json:"spec,omitempty"`
	Start   *Start             `json:"start,omitempty"`
	Base    *snapshot.Snapshot `json:"base,omitempty"`
	Tree    *snapshot.Snapshot `json:"tree,omitempty"`
	Paths   []string           `json:"paths,omitempty"`
	Socket  string             `json:"socket,omitempty"`
	Pane    string             `json:"pane,omitempty"`
	Agent   *mux.HerdrAgent    `json:"agent,omitempty"`
	Screen  string             `json:"screen,omitempty"`
	Worker  string             `json:"worker,omitempty"`
	Failed  bool               `json:"failed,omitempty"`
	Usage   *worker.Usage      `json:"usage,omitempty"`
	Gate    *gate.Result       `json:"gate,omitempty"`
	Verdict *Verdict           `json:"verdict,omitempty"`
	Post    *PostNote          `json:"post,omitempty"`
	Error   *fault.Error       `json:"error,omitempty"`
	Origin  *Origin            `json:"origin,omitempty"`
	Place   string             `json:"place,omitempty"`
	Ready   *Ready             `json:"ready,omitempty"`
	Force   bool               `json:"force,omitempty"`
	Ticket  *Ticket            `json:"ticket,omitempty"`
	Pulse   *Pulse             `json:"pulse,omitempty"`
	Undo    *undoing           `json:"undo,omitempty"`
}

// state is what a journal adds up to.
type state struct {
	Spec
	Began, Updated time.Time
	lastKind       Kind
	socket, pane   string
	agent          *mux.HerdrAgent
	asked          *Event // while a person is needed

	start    *Start // nil until the run has its starting tree
	baseline *gate.Result
	// base is the tree that the run is judged from. work is the last one that it
	// made, and left is what remains of that after undo.
	base, work, left snapshot.Snapshot
	roundTrees       map[int]snapshot.Snapshot
	byProducts       []string
	lost             []string
	setAside         *Event
	claimed          []string // by `resume --mine`, and not yet in base
	edited           []string
	undos            []undoing

	// extraTurns counts the turns for messages, and steered says that the current one is such.
	extraTurns int
	steered    bool
	// place is where the work is done: the root, or a private copy.
	place  string
	origin *Origin
	// stale says that the copy does not hold the run's tree.
	stale bool
	// ready is work that has passed in a copy. landing is set while it is being written.
	ready          *Ready
	landing        *Event
	landed, forced bool
	// earlier is the work that a plan had landed before it went on.
	earlier []Ready

	// trip is open from a task's departure until its return. pulse is the last that was heard of it.
	trip    *Ticket
	trips   int
	pulse   Pulse
	retries []string
	// spentBefore is the usage without that of the attempt to which pulse belongs.
	spentBefore worker.Usage

	round    int
	turnDone bool // the round's worker turn is over, and the gate is next
	// turnUnjudged says that a worker has been at work since the last verdict.
	turnUnjudged bool
	checkOnly    bool
	crew         []string // the workers that have had turns
	everAsked    bool
	ranAs        string
	usage        worker.Usage
	lastGate     *gate.Result
	notes        []string

	verdict *Verdict // nil while a supervisor has work to do
	refusal *fault.Error
	posts   posts
	passed  bool // at some time, whatever a later check found

	launched time.Time
	// supervising says that the last supervisor has not concluded, and afterCrash the same of the one before it.
	supervising, afterCrash bool
	seconds                 float64 // under earlier supervisors
}

func (s *state) apply(e Event) {
	s.Updated, s.lastKind = e.Time, e.Kind
	switch e.Kind {
	case Dispatched:
		s.Spec, s.Began, s.roundTrees = *e.Spec, e.Time, map[int]snapshot.Snapshot{}
		s.place = s.Root
	case Resumed:
		s.Spec, s.verdict, s.checkOnly, s.passed = *e.Spec, nil, false, false
		s.claimed, s.forced = append(s.claimed, e.Paths...), false
		if s.Fleet == nil {
			s.pulse = Pulse{}
		}
		if s.Coordinates && s.landed && s.ready != nil {
			s.earlier = append(s.earlier, *s.ready)
		}
		if s.Coordinates || s.landed { // A plan works it out anew, and a task that has landed goes on in place.
			s.ready = nil
		}
		s.turnDone = s.turnDone || s.external() && s.start != nil // The gate runs before any worker does.
	case Amended:
		s.Spec = *e.Spec
	case Rechecked:
		s.verdict, s.checkOnly = nil, true
	case Launched:
		s.socket, s.launched, s.refusal, s.asked = e.Socket, e.Time, nil, nil
		s.supervising, s.afterCrash = true, s.supervising
	case Shown:
		s.pane, s.agent = e.Pane, cmp.Or(e.Agent, s.agent)
	case Asked:
		s.asked, s.everAsked = &e, true
	case Answered:
		s.asked = nil
	case Steered:
		s.extraTurns, s.steered, s.turnDone = s.extraTurns+1, true, false
	case Noted:
		if !slices.Contains(s.notes, e.Text) {
			s.notes = append(s.notes, e.Text)
		}
	case Baseline:
		s.baseline = e.Gate
	case Started:
		s.start, s.base, s.work, s.left = e.Start, *e.Base, *e.Tree, *e.Tree
	case Rebased:
		s.base, s.claimed = *e.Base, nil
	case ByProducts:
		s.byProducts = append(s.byProducts, e.Paths...)
	case Lost:
		s.lost = append(s.lost, e.Paths...)
	case SetAside:
		s.setAside = &e
	case PutBack:
		s.setAside = nil
	case TurnStarted:
		s.ranAs, s.turnDone = e.Worker, false
		s.crew = slices.Compact(append(s.crew, e.Worker))
	case Spent:
		s.usage = s.usage.Plus(*e.Usage)
	case TurnEnded:
		s.ranAs, s.turnDone, s.turnUnjudged = e.Worker, !e.Failed, true
	case Worked:
		s.work, s.left, s.roundTrees[e.Round] = *e.Tree, *e.Tree, *e.Tree
	case Gated:
		s.lastGate = e.Gate
	case Corrected:
		s.round, s.turnDone, s.checkOnly, s.steered = e.Round, false, false, false
	case Ended:
		s.verdict, s.seconds, s.turnUnjudged = e.Verdict, e.Verdict.Seconds, e.Verdict.Outcome == Running
		s.passed, s.supervising = s.passed || e.Verdict.Outcome == Passed, false
		s.owe(e)
	case Posted:
		s.posts.settle(*e.Post)
	case Refused:
		s.refusal = e.Error
	case Undone:
		if s.left = e.Undo.Left; e.Undo.Redo {
			s.undos = s.undos[:len(s.undos)-1]
		} else {
			s.undos = append(s.undos, *e.Undo)
		}
	case Sourced:
		s.origin = e.Origin
	case Placed:
		s.place, s.stale = e.Place, false
	case Moved:
		s.base, s.work, s.left, s.stale, s.landed, s.lastGate = *e.Base, *e.Tree, *e.Tree, true, false, e.Gate
	case Readied:
		s.ready, s.landed = e.Ready, false
	case LandAsked:
		s.verdict, s.forced, s.NoLand = nil, e.Force, false
	case Landing:
		s.landing = &e
	case Landed:
		if s.landing, s.landed = nil, true; e.Base != nil {
			s.base, s.left, s.place = *e.Base, *e.Tree, s.Root
		}
	case Edited:
		s.edited = append(s.edited, e.Paths...)
	case Departed:
		s.trip, s.trips, s.pulse, s.stale, s.spentBefore = e.Ticket, s.trips+1, Pulse{}, true, s.usage
	case Heard:
		if e.Pulse.Attempt != s.pulse.Attempt {
			s.spentBefore = s.usage
		}
		s.pulse, s.usage, s.ranAs = *e.Pulse, s.spentBefore.Plus(e.Pulse.Usage), cmp.Or(e.Pulse.Worker, s.ranAs)
	case Retried:
		s.retries, s.notes = append(s.retries, e.Text), append(s.notes, e.Text)
	case Returned:
		s.trip, s.asked = nil, nil
	case Progress, Saved, Messaged:
	}
}

// settled reports whether the last supervisor got as far as an answer.
func (s *state) settled() bool { return s.verdict != nil || s.refusal != nil }

// handedOver reports whether the run waits for the caller's own worker.
func (s *state) handedOver() bool { return s.verdict != nil && s.verdict.Outcome == Running }

// inCopy reports whether the run's work is in a private copy, and not among the user's files.
func (s *state) inCopy() bool {
	return s.Worktree != nil && !s.Coordinates && (!s.landed || s.Plan != "")
}
