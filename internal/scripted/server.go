package scripted

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	openai "github.com/sashabaranov/go-openai"
)

// Server answers POST */chat/completions from a Script.
type Server struct {
	script Script

	mu       sync.Mutex
	failures map[*Step]int
	requests []Request
}

// Request is what a client sent in one call.
type Request struct {
	Model          string
	UserTurns      int
	Prompt         string // the last user message
	Authorization  string
	LastToolResult string
}

// NewServer returns a server that follows script.
func NewServer(script Script) *Server {
	return &Server{script: script, failures: map[*Step]int{}}
}

// Requests returns the calls so far, oldest first, the failed ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
		writeError(w, http.StatusNotFound, "only POST /chat/completions is served")
		return
	}
	var body struct {
		Model    string                         `json:"model"`
		Stream   bool                           `json:"stream"`
		Messages []openai.ChatCompletionMessage `json:"messages"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		writeError(w, http.StatusBadRequest, "the request is not a chat completion: "+err.Error())
		return
	}

	request := Request{Model: body.Model, Authorization: r.Header.Get("Authorization")}
	answers := 0
	for _, message := range body.Messages {
		switch message.Role {
		case openai.ChatMessageRoleUser:
			request.UserTurns++
			request.Prompt, answers = textOf(message), 0
		case openai.ChatMessageRoleAssistant:
			answers++
		case openai.ChatMessageRoleTool:
			request.LastToolResult = textOf(message)
		}
	}

	at := position{userTurns: request.UserTurns, answers: answers}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	step := s.script.next(at, s.failures)
	s.mu.Unlock()

	switch {
	case step.Status != 0:
		writeError(w, step.Status, step.Error)
	case body.Stream:
		writeStream(w, body.Model, newAnswer(step, at))
	default:
		writeWhole(w, body.Model, newAnswer(step, at))
	}
}

// textOf reads content that came as one string or as a list of parts.
func textOf(message openai.ChatCompletionMessage) string {
	parts := []string{message.Content}
	for _, part := range message.MultiContent {
		parts = append(parts, part.Text)
	}
	return strings.Join(parts, "")
}
