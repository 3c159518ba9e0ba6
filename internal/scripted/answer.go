package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// Every answer reports this usage, so that tests can predict sums and costs.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

type object = map[string]any

// writeEvents sends a stream in which each event is named after its type.
func writeEvents(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], encode(event))
	}
}

func encode(value any) string {
	data, _ := json.Marshal(value) // strings and numbers always encode
	return string(data)
}

func writeError(w http.ResponseWriter, status int, message string) {
	// A client that honours this retries at once, which keeps tests quick.
	w.Header().Set("Retry-After", "0")
	writeJSON(w, status, object{"error": object{"message": cmp.Or(message, http.StatusText(status))}})
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
}
