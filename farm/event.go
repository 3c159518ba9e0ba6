package farm

import (
	"time"

	"farm/gate"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/worker"
	"farm/mux"
)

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
