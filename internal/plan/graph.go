package plan

import (
	"farm/farm"
	"farm/internal/text"
)

// Node is one task in a plan's graph.
type Node struct {
	Task   string       `json:"task"`
	Goal   string       `json:"goal"`
	Needs  []string     `json:"needs,omitempty"`
	State  farm.Outcome `json:"state"`
	Reason string       `json:"reason,omitempty"`
	// Run is empty until the task has started.
	Run  string `json:"run,omitempty"`
	Next string `json:"next,omitempty"`
}

// Graph returns the tasks of a plan's run, each after those that it needs.
func Graph(run *farm.Run) ([]Node, error) {
	plan, err := frozen(run.Dir())
	if err != nil {
		return nil, err
	}
	states := map[string]taskState{}
	for _, state := range readStates(run.Dir()) {
		states[state.Task] = state
	}
	masker, nodes := run.Masker(), make([]Node, len(plan.Tasks))
	for i, task := range plan.Tasks {
		// Masked before it is cut, as half a key would not be recognised.
		node := Node{Task: task.Spec.Task, Goal: text.Line(masker.Clean(task.Spec.Brief.Goal), 160), Needs: task.Needs, State: waiting}
		if state, known := states[node.Task]; known {
			node.State, node.Reason, node.Run = state.State, state.Reason, state.Run
		}
		if node.State == farm.Running || node.State == farm.NeedsApproval {
			now := describe(run, states[node.Task])
			// Its worker may wait for a person, or its supervisor may have died with the plan's.
			if node.Next = now.Next; now.Verdict != nil && node.State == farm.Running && now.Verdict.Outcome != farm.Passed {
				node.State, node.Reason = now.Verdict.Outcome, now.Verdict.Reason
			}
		}
		nodes[i] = node
	}
	return nodes, nil
}
