package farm

import (
	"farm/internal/proc"
)

// Liveness says whether anything of a run may still write to the tree.
type Liveness string

// Only Dead and Missing let a new worker start: a duplicate is worse than a late recovery.
const (
	// Alive: a supervisor holds the run's kernel lock, which no reused id can fake.
	Alive Liveness = "alive"
	// Dead: no process of the run is left. A pane with a bare shell counts as that.
	Dead Liveness = "dead"
	// Missing: dead, and its herdr pane is gone too.
	Missing Liveness = "missing"
	// Unreadable: farm cannot tell, as with an external worker.
	Unreadable Liveness = "unreadable"
	// Ambiguous: processes of the run live without a supervisor. Whoever takes the tree ends them first.
	Ambiguous Liveness = "ambiguous"
)

func (r *Run) liveness() Liveness {
	switch {
	case r.handedOver():
		return Unreadable
	case r.live && !r.settled():
		return Alive
	case r.settled() && r.agent == nil:
		return Dead // Its supervisor has ended them all.
	}
	members, err := proc.Family{Mark: r.ID, Spare: r.paneShell()}.Members()
	switch {
	case err != nil:
		return Unreadable
	case len(members) > 0:
		return Ambiguous
	case r.agent != nil && !r.agent.Exists():
		return Missing
	}
	return Dead
}
