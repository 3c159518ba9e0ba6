// Package scripted is a model server, in OpenAI's and Anthropic's protocols,
// whose model follows a script. It drives "farm demo" and the tests, with no
// key and no network.
package scripted

import (
	"fmt"
	"maps"
)

// shellTool, with the argument "command", stands for each client's own shell tool.
const shellTool = "bash"

// Script has one list of steps per user turn. The last list repeats for
// further turns, and after a turn's steps the model says "Done.".
type Script [][]Step

// Step is one answer of the model, or one failure of the server.
type Step struct {
	// Say is the answer's text. Without a Tool it ends the turn.
	Say  string            `json:"say,omitempty"`
	Tool string            `json:"tool,omitempty"`
	Args map[string]string `json:"args,omitempty"`

	// Status makes this an error step, with Error as its message. It fails
	// Times times (0 is for ever) and is skipped from then on, also in later
	// turns that repeat its list.
	Status int    `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	Times  int    `json:"times,omitempty"`
}

// arguments returns a copy of Args that is never nil, since clients want an object.
func (s Step) arguments() map[string]string {
	args := map[string]string{}
	maps.Copy(args, s.Args)
	return args
}

// position is how far a conversation has come. It is read from each request,
// so a later turn is reached only by a client that really sent the earlier ones.
type position struct {
	userTurns int
	answers   int // since the last user message
}

// id names a part of the answer at this position, uniquely in its conversation.
func (p position) id(kind string) string {
	return fmt.Sprintf("%s_%d_%d", kind, p.userTurns, p.answers)
}

// next returns the step that is due at a position, and counts it in failures
// if it is an error step.
func (s Script) next(at position, failures map[*Step]int) Step {
	var steps []Step
	if turn := min(at.userTurns, len(s)); turn > 0 {
		steps = s[turn-1]
	}
	answered := at.answers
	for i := range steps {
		step := &steps[i]
		switch {
		case step.Status == 0 && answered == 0:
			return *step
		case step.Status == 0:
			answered--
		case answered == 0 && (step.Times == 0 || failures[step] < step.Times):
			failures[step]++
			return *step
		}
	}
	return Step{Say: "Done."}
}
