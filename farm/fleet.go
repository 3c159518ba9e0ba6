package farm

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"

	"farm/internal/fault"
	"farm/internal/proc"
	"farm/internal/snapshot"
	"farm/internal/worker"
	"farm/pairs"
)

// On a fleet, a plan's scheduler and merger are the local ones, and each task
// still has its run here. That run's supervisor has no worker. It sends the task
// on a trip to another machine, which runs the ordinary loop on it as a guest,
// and then judges what comes back.

// FleetTerms are what a plan on a fleet has fixed for its tasks.
type FleetTerms struct {
	// Uncommitted says that the user's uncommitted files may leave the machine.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Refs is the plan's folder of refs on the remote, with a closing slash.
	Refs string `json:"refs,omitempty"`
	// Known is a commit that the remote holds while the plan runs. An order descends from it, so git sends only what differs.
	Known string `json:"known,omitempty"`
	// Rules say what a machine is to ignore.
	Rules snapshot.Rules `json:"rules,omitzero"`
}

// Parcel is a commit on the remote. Its tree has the files, and its message the
// brief or the verdict, so that what the queue carries stays small.
type Parcel struct {
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
}

// Ticket asks a machine for one trip.
type Ticket struct {
	// ID is the same for each supervisor that follows the trip.
	ID string `json:"id"`
	// Project lets a machine keep its copies from one task to the next.
	Project string `json:"project"`
	Order   Parcel `json:"order"`
	// Known is the commit from which the order descends.
	Known string `json:"known"`
}

// Pulse is how a trip stands.
type Pulse struct {
	// Machine is empty in the queue's own news, while no machine is heard.
	Machine string `json:"machine,omitempty"`
	// Attempt counts from 1. Retry says why the one before it was given up.
	Attempt int    `json:"attempt,omitempty"`
	Retry   string `json:"retry,omitempty"`

	Worker   string       `json:"worker,omitempty"`
	Usage    worker.Usage `json:"usage,omitzero"`
	Activity string       `json:"activity,omitempty"`
	// Question says why a person is needed.
	Question string  `json:"question,omitempty"`
	Log      logTail `json:"log,omitzero"`
	// Result is set in the last pulse.
	Result Parcel `json:"result,omitzero"`
}

// logTail is the end of a log that is End bytes long.
type logTail struct {
	Text string `json:"text"`
	End  int64  `json:"end"`
}

// Attempt is one machine's try at a ticket.
type Attempt struct {
	Ticket
	// Tell hands the queue the pulse for its next heartbeat.
	Tell func(Pulse)
	// Wanted asks whether the task has been given to another machine meanwhile.
	Wanted func() bool
}

// Queue is the engine that hands tickets to machines, and notices those that die.
type Queue interface {
	// Check fails unless the server answers, and a machine serves the queue.
	Check(ctx context.Context) error
	// Follow starts a ticket's trip, unless that has been done, and returns its last pulse.
	// When ctx ends, it recalls the trip, and still returns the work that the machine has done.
	Follow(ctx context.Context, ticket Ticket, hear func(Pulse)) (Pulse, error)
	// Serve gives tickets to a machine until ctx ends.
	Serve(ctx context.Context, machine Machine) error
	Close()
}

// Connect opens a queue. Only the program farm-fleet has one.
type Connect func(pairs.Fleet) (Queue, error)

var (
	// ErrRecalled ends an attempt whose work so far is wanted, and a trip that has none to show.
	ErrRecalled = errors.New("the task was recalled")
	// ErrStillAway says that a trip could not be recalled.
	ErrStillAway = errors.New("the task may still be at work on the fleet")
)

// FleetProgram is the name of the program that has the queue's client.
const FleetProgram = "farm-fleet"

// findFleetProgram prefers the one that was installed together with this program.
func findFleetProgram() (string, error) {
	for _, name := range []string{filepath.Join(filepath.Dir(proc.Self()), FleetProgram), FleetProgram} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fault.New("a plan on a fleet needs the program %s, which is neither beside farm nor on PATH", FleetProgram).
		WithHint("install it from farm's source folder: go install ./cmd/%s", FleetProgram)
}

// supervisorProgram is farm-fleet for a run that will use the queue.
func (r *Run) supervisorProgram() (string, error) {
	if r.Fleet == nil || r.ready != nil || r.checkOnly {
		return proc.Self(), nil
	}
	return findFleetProgram()
}

// travels reports whether the run's turns and gates are another machine's.
func (s *state) travels() bool { return s.Fleet != nil && !s.Coordinates && !s.checkOnly }

// machinesChoice stands for the worker of a task that names none, until a machine's own pairs have chosen.
const machinesChoice = "(by machine)"

// link is a supervisor's way to the fleet.
type link struct {
	Queue
	remote remote
}

func (s *supervisor) openLink() (link, error) {
	settings, err := pairs.LoadFleet()
	if err != nil {
		return link{}, err
	}
	queue, err := s.connect(settings)
	return link{queue, newRemote(s.store, settings.Remote)}, err
}
