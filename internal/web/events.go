package web

import (
	"fmt"
	"net/http"

	"farm/farm"
	"farm/internal/fault"
)

// events tells the page, as server-sent events, when to read again.
func (s *Server) events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	if r.Method == http.MethodHead {
		return
	}
	err := s.project.Watch(r.Context(), forumFolders, func(changes farm.Changes) error {
		fmt.Fprintf(w, "data: %s\n", farm.Encode(changes))
		return http.NewResponseController(w).Flush()
	})
	if err != nil {
		fmt.Fprintf(w, "event: failure\ndata: %s\n", farm.Encode(fault.From(err)))
	}
}
