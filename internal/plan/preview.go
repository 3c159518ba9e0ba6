package plan

import "strings"

// Preview is what a plan would do.
type Preview struct {
	Plan     string        `json:"plan"`
	Parallel int           `json:"max_parallel"`
	Accept   string        `json:"accept"`
	Tasks    []TaskPreview `json:"tasks"`
}

// TaskPreview is one task of a Preview.
type TaskPreview struct {
	Task string `json:"task"`
	// Stage counts from 1: a task's is one above the highest of those that it needs.
	Stage   int      `json:"stage"`
	Worker  string   `json:"worker"`
	Choice  string   `json:"choice"`
	Needs   []string `json:"needs"`
	Allow   []string `json:"allow"`
	Accept  string   `json:"accept"`
	Approve bool     `json:"approve"`
	// Overlaps names the first few tasks with which it never runs at once.
	Overlaps []string `json:"overlaps"`
}

// Preview shows order, workers and overlaps.
func (p *Plan) Preview() Preview {
	preview, stages := Preview{Plan: p.Name, Parallel: p.Parallel, Accept: p.Accept}, map[string]int{}
	stems := make([]string, len(p.Tasks))
	for i, task := range p.Tasks {
		stems[i] = task.Spec.Brief.Boundary.Stem()
	}
	for i, task := range p.Tasks {
		spec := task.Spec
		shown := TaskPreview{
			Task: spec.Task, Stage: 1, Worker: spec.Workers[0].String(), Choice: task.Choice, Needs: append([]string{}, task.Needs...),
			Allow: append([]string{}, spec.Brief.Boundary.Allow...), Accept: spec.Brief.Accept, Approve: task.Approve, Overlaps: []string{},
		}
		for _, need := range task.Needs {
			shown.Stage = max(shown.Stage, stages[need]+1)
		}
		for j := 0; j < len(p.Tasks) && len(shown.Overlaps) < 10; j++ {
			near := strings.HasPrefix(stems[i], stems[j]) || strings.HasPrefix(stems[j], stems[i])
			if other := &p.Tasks[j].Spec; near && j != i && spec.Brief.Boundary.Overlaps(other.Brief.Boundary) {
				shown.Overlaps = append(shown.Overlaps, other.Task)
			}
		}
		stages[spec.Task], preview.Tasks = shown.Stage, append(preview.Tasks, shown)
	}
	return preview
}
