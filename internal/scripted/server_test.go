package scripted_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	openai "github.com/sashabaranov/go-openai"

	"farm/internal/scripted"
)

func serve(t *testing.T, script scripted.Script) (*scripted.Server, *openai.Client) {
	t.Helper()
	server := scripted.NewServer(script)
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	config := openai.DefaultConfig("key")
	config.BaseURL = listener.URL + "/v1"
	return server, openai.NewClientWithConfig(config)
}

// conversation builds a request from the first letters of its roles.
func conversation(letters string) openai.ChatCompletionRequest {
	roles := map[rune]string{'s': "system", 'u': "user", 'a': "assistant", 't': "tool"}
	request := openai.ChatCompletionRequest{Model: "m1"}
	for i, letter := range letters {
		request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: roles[letter], Content: fmt.Sprint(string(letter), i)})
	}
	return request
}

func TestStepsFollowTheConversation(t *testing.T) {
	read := scripted.Step{Say: "read", Tool: "read"}
	for name, test := range map[string]struct {
		script scripted.Script
		asked  string
		want   string
	}{
		"no script":               {nil, "su", "Done."},
		"a repeated request":      {scripted.Script{{read}, {{Say: "two"}}}, "su su suat", "read read Done."},
		"the last list repeats":   {scripted.Script{{{Say: "one"}}, {{Say: "two"}}}, "u uau uauau", "one two two"},
		"an error for ever":       {scripted.Script{{{Status: 401}, read}}, "u u uau", "401 401 401"},
		"an error twice":          {scripted.Script{{{Status: 429, Times: 2}, read}}, "u u u uat uatau", "429 429 read Done. read"},
		"an error after one step": {scripted.Script{{read, {Status: 500, Times: 1}, {Say: "end"}}}, "u uat uat", "read 500 end"},
	} {
		t.Run(name, func(t *testing.T) {
			_, client := serve(t, test.script)
			var got []string
			for letters := range strings.FieldsSeq(test.asked) {
				response, err := client.CreateChatCompletion(t.Context(), conversation(letters))
				if refusal, ok := errors.AsType[*openai.APIError](err); ok {
					got = append(got, fmt.Sprint(refusal.HTTPStatusCode))
					continue
				}
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, response.Choices[0].Message.Content)
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestStreamHasTheCallTheFinishAndUsage(t *testing.T) {
	_, client := serve(t, scripted.Script{{{Tool: "bash", Args: map[string]string{"command": "ls"}}}})
	stream, err := client.CreateChatCompletionStream(t.Context(), conversation("u"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stream.Close() }()
	var chunks []openai.ChatCompletionStreamResponse
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			t.Fatal(err)
		}
		chunks = append(chunks, chunk)
	}
	if len(chunks) != 3 ||
		chunks[0].Choices[0].Delta.ToolCalls[0].Function != (openai.FunctionCall{Name: "bash", Arguments: `{"command":"ls"}`}) ||
		chunks[1].Choices[0].FinishReason != openai.FinishReasonToolCalls ||
		chunks[2].Usage.PromptTokens != scripted.InputTokens {
		t.Errorf("got %+v", chunks)
	}
}

func TestRequestsAreRecorded(t *testing.T) {
	server, client := serve(t, nil)
	request := conversation("suatau")
	request.Messages[5] = openai.ChatCompletionMessage{Role: "user", MultiContent: []openai.ChatMessagePart{{Type: "text", Text: "in parts"}}}
	if _, err := client.CreateChatCompletion(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	want := []scripted.Request{{Model: "m1", UserTurns: 2, Prompt: "in parts", Authorization: "Bearer key", LastToolResult: "t3", Context: "in parts"}}
	if got := server.Requests(); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOtherRequestsAreRefused(t *testing.T) {
	for path, want := range map[string]int{"/v1/models": http.StatusNotFound, "/chat/completions": http.StatusBadRequest} {
		response := httptest.NewRecorder()
		scripted.NewServer(nil).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader("{")))
		if response.Code != want {
			t.Errorf("%s: got %d, want %d", path, response.Code, want)
		}
	}
}
