package e2e

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestForumOverHTTP gives its script two more commands: `serve` starts git's own
// HTTP server for $WORK at $HOST, and `server STATE` says how that behaves.
func TestForumOverHTTP(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	var state atomic.Value
	state.Store("up")
	all := commands()
	all["server"] = func(_ *testscript.TestScript, _ bool, args []string) { state.Store(args[0]) }
	all["serve"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		backend := &cgi.Handler{Path: git, Args: []string{"http-backend"},
			Env: []string{"GIT_PROJECT_ROOT=" + ts.Getenv("WORK"), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=backend"}}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serveGit(backend, state.Load().(string), w, r) }))
		ts.Defer(server.Close)
		ts.Setenv("HOST", server.Listener.Addr().String())
	}
	testscript.Run(t, testscript.Params{Files: []string{"testdata/forum/http/delivery.txtar"}, Setup: setUp, Cmds: all, RequireExplicitExec: true})
}

func serveGit(backend http.Handler, state string, w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	pushing := strings.HasSuffix(r.URL.String(), "git-receive-pack")
	switch {
	case state == "down":
		panic(http.ErrAbortHandler)
	case state == "silent":
		<-r.Context().Done()
	case state == "failing":
		w.WriteHeader(http.StatusServiceUnavailable)
	case state == "revoked" || password != "open-sesame":
		w.Header().Set("WWW-Authenticate", `Basic realm="forum"`)
		w.WriteHeader(http.StatusUnauthorized)
	case state == "read-only" && pushing:
		w.WriteHeader(http.StatusForbidden)
	case state == "loses-answers" && pushing && r.Method == http.MethodPost:
		backend.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	default:
		backend.ServeHTTP(w, r)
	}
}
