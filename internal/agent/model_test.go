package agent

import (
	"net/http"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"farm/internal/scripted"
)

func TestProviderErrors(t *testing.T) {
	failing := func(status, times int, message string) http.Handler {
		return scripted.NewServer(scripted.Script{{{Status: status, Times: times, Error: message}}})
	}
	comeBackTomorrow := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "86400")
		http.Error(w, "daily limit", http.StatusTooManyRequests)
	})
	for _, test := range []struct {
		server  http.Handler
		retries int
		want    string
	}{
		{failing(429, 2, "slow down"), 2, `["stop"]`},
		{failing(500, 0, "oops"), 4, `["error","500: oops (gave up after 4 retries)"]`},
		{failing(401, 0, "bad key"), 0, `["error","401: bad key"]`},
		{failing(402, 0, ""), 0, `["error","402: Payment Required"]`},
		{failing(429, 0, "insufficient_quota"), 0, `["error","429: insufficient_quota"]`},
		{http.NotFoundHandler(), 0, "base_url; the request went to http://127.0.0.1:"},
		{comeBackTomorrow, 0, "429: daily limit (the server asks for a wait of 24h0m0s)"},
		{answers(`{"error":{"code":402,"message":"no credit"}}`), 0, "402: the answer holds no completion: no credit"},
		{answers("a web page"), 0, "200: the answer holds no completion: a web page"},
		{answers(`{"choices":[{"message":{},"finish_reason":"content_filter"}]}`), 0, "content filter"},
	} {
		job := newJob(t)
		job.BaseURL = listen(t, test.server)
		turn := runTurn(t, job)
		wantText(t, turn.lastMessage().Get("[stopReason,errorMessage]").Raw, test.want)
		if retries := turn.ofType("auto_retry_start"); len(retries) != test.retries {
			t.Errorf("%s: got the retries %s", test.want, retries)
		}
	}
}

func TestConnectionErrorsBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := newJob(t)
		job.BaseURL, job.Socket = "http://scripted.invalid", filepath.Join(job.Root, "absent")
		turn := runTurn(t, job)
		wantText(t, turn.Get("#.delayMs").Raw, "[1000,2000,4000,8000]")
		wantText(t, turn.lastMessage().Get("errorMessage").Str, "connection error")
	})
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for header, want := range map[string]time.Duration{
			"7": 7 * time.Second, "": time.Second, "-3": time.Second, "soon": time.Second,
			time.Now().Add(time.Minute).UTC().Format(http.TimeFormat):  time.Minute,
			time.Now().Add(-time.Minute).UTC().Format(http.TimeFormat): 0,
		} {
			if got := (&requestFailure{retryAfter: header}).delay(time.Second); got != want {
				t.Errorf("%q: got %s, want %s", header, got, want)
			}
		}
	})
}
