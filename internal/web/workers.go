package web

import (
	"slices"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/text"
)

type workers struct {
	Groups part[farm.Figures] `json:"groups"`
	Advice []string           `json:"advice"`
}

func (s *Server) workers(q query) (workers, error) {
	most, err := q.number("groups", 12)
	if err != nil {
		return workers{}, err
	}
	if !slices.Contains([]string{"", "worker", "tag", "task", "machine"}, q.Get("by")) {
		return workers{}, fault.New("runs cannot be grouped by %q", text.Clip(q.Get("by"), 100)).WithHint("choose worker, tag, task or machine")
	}
	stats, err := s.project.Stats(farm.StatsRequest{By: q.Get("by"), Since: q.Get("since")})
	return workers{firstOf(stats.Groups, most), stats.Advice}, err
}
