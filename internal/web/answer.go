package web

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/secret"
	"farm/internal/text"
)

// query is the parameters of a request.
type query struct{ url.Values }

// number returns a parameter that counts something, or otherwise if it is absent.
func (q query) number(name string, otherwise int) (int, error) {
	if q.Get(name) == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseUint(q.Get(name), 10, 31)
	if err != nil {
		return 0, fault.New("%s=%s is not a whole number from 0 up", name, text.Clip(q.Get(name), 100))
	}
	return int(n), nil
}

// part is some items of a list, and how many it has in all.
type part[Item any] struct {
	Items []Item `json:"items"`
	Total int    `json:"total"`
}

func firstOf[Item any](items []Item, most int) part[Item] {
	return part[Item]{append([]Item{}, items[:min(most, len(items))]...), len(items)}
}

func lastOf[Item any](items []Item, most int) part[Item] {
	return part[Item]{append([]Item{}, items[max(len(items)-most, 0):]...), len(items)}
}

// ofProject makes an endpoint of a question about the project.
func ofProject[Result any](s *Server, read func(query) (Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := read(query{r.URL.Query()})
		answer(w, s.project.Masker(), result, err)
	}
}

// ofRun makes an endpoint of a question about the run that a request names.
func ofRun[Result any](s *Server, read func(*farm.Run, query) (Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q := query{r.URL.Query()}
		run, err := s.project.RunOf(r.PathValue("task"), q.Get("run"))
		if err != nil {
			send(w, s.project.Masker(), http.StatusNotFound, fault.From(err))
			return
		}
		result, err := read(run, q)
		answer(w, run.Masker(), result, err)
	}
}

func answer[Result any](w http.ResponseWriter, masker secret.Masker, result Result, err error) {
	if err == nil {
		send(w, masker, http.StatusOK, result)
		return
	}
	send(w, masker, http.StatusBadRequest, fault.From(err))
}

// send masks every text in a result, so that no endpoint and no new field can forget to.
func send[Result any](w http.ResponseWriter, masker secret.Masker, status int, result Result) {
	var tree any
	_ = json.Unmarshal(farm.Encode(result), &tree) // It has just been encoded.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(masked(masker, tree)) // The page has gone away.
}

func masked(masker secret.Masker, value any) any {
	switch value := value.(type) {
	case string:
		return masker.Clean(value)
	case []any:
		for i, item := range value {
			value[i] = masked(masker, item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = masked(masker, item)
		}
	}
	return value
}
