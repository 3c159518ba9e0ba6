package farm

import (
	"cmp"
	"slices"
	"time"

	"farm/gate"
	"farm/internal/fault"
	"farm/internal/snapshot"
	"farm/internal/worker"
	"farm/mux"
)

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
		s.place, s.launched = s.Root, e.Time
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
