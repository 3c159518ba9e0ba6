package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"farm/farm"
	"farm/gate"
	"farm/internal/snapshot"
	"farm/internal/text"
)

// merger grows one tree from the tasks that pass together.
//
// With no integration command, a batch has to pass its own tasks' commands, and
// all commands run once more at the end. One that is red then is watched from
// there on, and the merges are made again to find who broke it. So a plan costs
// two runs of each command, and not one for each pair of tasks.
type merger struct {
	*farm.Coordinator
	accept string

	tree    snapshot.Snapshot
	merged  []step
	landed  []*task // in an earlier call, so their work is in the starting tree
	watched []*task
	results map[check]gate.Result
	// red is why the tree may not land.
	red       *gate.Result
	decisions []decision
}

type step struct {
	*task
	tree snapshot.Snapshot
}

type check struct{ tree, command string }

// decision is a task's next state: passed, merging once more, running a correction, or its failure.
type decision struct {
	*task
	state  farm.Outcome
	reason string
}

func newMerger(c *farm.Coordinator, accept string) *merger {
	return &merger{Coordinator: c, accept: accept, tree: c.Start, results: map[check]gate.Result{}}
}

func (m *merger) drain() (decisions []decision) {
	decisions, m.decisions = m.decisions, nil
	return decisions
}

func (m *merger) run(ctx context.Context, tree snapshot.Snapshot, command, task string) (gate.Result, error) {
	result, known := m.results[check{tree.Tree, command}]
	if known {
		return result, nil
	}
	result, err := m.Check(ctx, tree, command, task)
	if result.State == gate.Green {
		result.Output = ""
	}
	if err == nil {
		m.results[check{tree.Tree, command}] = result
	}
	return result, err
}

// take merges a batch, and halves it until it has found each task that turns the tree red.
func (m *merger) take(ctx context.Context, batch []*task) error {
	var steps []step
	var included, later []*task
	candidate := m.tree
	for _, t := range batch {
		if t.landed || t.Spec.ReadOnly {
			if m.decisions = append(m.decisions, decision{task: t, state: farm.Passed}); !t.Spec.ReadOnly {
				m.landed = append(m.landed, t)
			}
			continue
		}
		merged, conflicts, err := m.Merge(t.run, candidate)
		switch {
		case err != nil:
			return err
		case len(conflicts) == 0:
			candidate, steps, included = merged, append(steps, step{t, merged}), append(included, t)
		case len(steps) > 0: // What it conflicts with may yet be thrown out.
			later = append(later, t)
		default:
			if err := m.sendBack(t, "", gate.Result{}, "it conflicts in "+text.List(conflicts, 3)); err != nil {
				return err
			}
		}
	}
	if len(steps) == 0 {
		return nil
	}
	command, result, err := m.firstRed(ctx, candidate, included)
	switch half := len(included) / 2; {
	case err != nil:
	case command == "":
		m.tree, m.merged = candidate, append(m.merged, steps...)
		for _, t := range included {
			m.decisions = append(m.decisions, decision{task: t, state: farm.Passed})
		}
	case half == 0:
		err = m.sendBack(included[0], command, result, "green alone, but red together: "+text.Line(command, 100))
	default:
		if err = m.take(ctx, included[:half]); err == nil {
			err = m.take(ctx, included[half:])
		}
	}
	if err != nil {
		return err
	}
	return m.take(ctx, later)
}

// firstRed returns a command that a batch has turned red, or "".
func (m *merger) firstRed(ctx context.Context, candidate snapshot.Snapshot, batch []*task) (string, gate.Result, error) {
	if m.accept != "" {
		result, err := m.run(ctx, candidate, m.accept, m.Name)
		if err != nil || result.State == gate.Green {
			return "", result, err
		}
		if before, err := m.run(ctx, m.tree, m.accept, m.Name); err != nil || before.State == gate.Green {
			return m.accept, result, err
		}
		// It was red already, and may need all the tasks. Until then, their own commands decide.
	}
	present := slices.DeleteFunc(slices.Clone(m.watched), func(t *task) bool {
		return !t.landed && !slices.ContainsFunc(m.merged, func(s step) bool { return s.task == t })
	})
	for _, t := range slices.Concat(batch, present) {
		if result, err := m.run(ctx, candidate, t.Spec.Brief.Accept, t.name); err != nil || result.State != gate.Green {
			return t.Spec.Brief.Accept, result, err
		}
	}
	return "", gate.Result{}, nil
}

func (m *merger) sendBack(t *task, command string, result gate.Result, why string) error {
	if err := m.SendBack(t.run, t.Spec, m.tree, command, result); err != nil {
		return err
	}
	v, err := t.run.Verdict()
	if err != nil {
		return err
	}
	next := decision{task: t, state: v.Outcome, reason: v.Reason}
	if v.Outcome == farm.Running {
		next.reason = why
	}
	m.decisions = append(m.decisions, next)
	return nil
}

// checkWhole runs the integration gate on all that is merged. complete says that this is every task.
func (m *merger) checkWhole(ctx context.Context, complete bool) error {
	if m.red = nil; len(m.merged) == 0 && m.accept != "" && !complete {
		return nil
	}
	var whole gate.Result
	if m.accept != "" {
		var err error
		if whole, err = m.run(ctx, m.tree, m.accept, m.Name); err != nil || whole.State == gate.Green {
			return err
		}
	}
	broken, err := m.broken(ctx)
	switch {
	case err != nil:
		return err
	case len(broken) > 0:
		for _, again := range m.merged {
			m.decisions = append(m.decisions, decision{task: again.task, state: merging})
		}
		m.watched, m.tree, m.merged = append(m.watched, broken...), m.Start, nil
	case m.accept == "":
	case complete && len(m.merged) > 0:
		// It has never been green, so no halving can find the cause. The last task sees all the work.
		last := m.merged[len(m.merged)-1]
		if m.merged, m.tree = m.merged[:len(m.merged)-1], m.Start; len(m.merged) > 0 {
			m.tree = m.merged[len(m.merged)-1].tree
		}
		m.red = &whole
		return m.sendBack(last.task, m.accept, whole, "the integration gate is still red")
	default:
		m.red = &whole
	}
	return nil
}

// broken lists the tasks whose own command a later merge has turned red.
func (m *merger) broken(ctx context.Context) (broken []*task, err error) {
	for _, t := range m.tasks() {
		result, err := m.run(ctx, m.tree, t.Spec.Brief.Accept, t.name)
		if err == nil && result.State != gate.Green && t.landed {
			if before, err := m.run(ctx, m.Start, t.Spec.Brief.Accept, t.name); err == nil && before.State != gate.Green {
				// No task of this call has done that, so no correction can mend it.
				m.decisions = append(m.decisions, decision{t, farm.Failed, "its work has landed, but its command is now red in your tree; --fresh repeats it"})
				m.landed = slices.DeleteFunc(m.landed, func(other *task) bool { return other == t })
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if result.State != gate.Green {
			broken = append(broken, t)
		}
	}
	return broken, nil
}

func (m *merger) tasks() []*task {
	tasks := slices.Clone(m.landed)
	for _, s := range m.merged {
		tasks = append(tasks, s.task)
	}
	return tasks
}

func (m *merger) ready() farm.Ready {
	v := &farm.Verdict{Outcome: farm.Passed, Notes: []string{}, Gate: farm.GateRun{Command: m.accept}}
	ready := farm.Ready{Verdict: v, From: m.Start, Red: m.red != nil}
	for _, s := range m.merged {
		ready.Steps = append(ready.Steps, farm.Step{Task: s.name, Run: s.run.ID, Goal: text.Clip(s.Spec.Brief.Goal, 500), Tree: s.tree})
		ready.Commands = append(ready.Commands, strings.TrimSpace(cmp.Or(m.accept, s.Spec.Brief.Accept)))
	}
	ready.Commands = slices.Compact(slices.Sorted(slices.Values(ready.Commands)))
	if m.red != nil {
		v.Outcome, v.Reason = farm.Failed, "the integration gate is red"
		v.Gate.ExitCode, v.Gate.Output = &m.red.ExitCode, m.red.Output
	} else if len(m.merged) > 0 {
		v.Gate.ExitCode = new(0)
	}
	return ready
}
