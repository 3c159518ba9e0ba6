package viewer

import (
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestGuards(t *testing.T) {
	p := newProject(t)
	p.work(solve)
	run := gjson.Get(p.dispatch(0, "fix", "Mend it"), "run").Str
	p.write("private.txt", "not for the page")
	page := p.serve("--no-open").url
	address, err := url.Parse(page)
	check(t, err)
	if address.Hostname() != "127.0.0.1" || len(address.Path) < 20 {
		t.Fatalf("%s is not on loopback, or has no token", page)
	}
	site, board := "http://"+address.Host, page+"api/board"
	another, err := url.Parse(p.serve("--no-open").url)
	check(t, err)

	for _, c := range []struct {
		method, url string
		headers     []string
		status      int
		says        string
	}{
		{"GET", page, nil, 200, "<title>"},
		{"GET", board, []string{"Origin: " + site}, 200, "Mend it"},
		{"GET", board, []string{"Host: localhost:" + address.Port()}, 200, "Mend it"},
		{"HEAD", board, nil, 200, ""},
		{"HEAD", page + "api/events", nil, 200, ""},
		{"GET", strings.TrimSuffix(page, "/"), nil, 302, address.Path},

		{"GET", site + "/", nil, 403, "token"},
		{"GET", site + "/app.js", nil, 403, "token"},
		{"GET", site + "/api/board", nil, 403, "token"},
		{"GET", site + "/api/events", nil, 403, "token"},
		{"GET", site + another.Path + "api/board", nil, 403, "token"},
		{"GET", page[:len(page)-2] + "/api/board", nil, 403, "token"},
		{"GET", board, []string{"Host: site.test:" + address.Port()}, 403, "only at"},
		{"GET", board, []string{"Host: " + another.Host}, 403, "only at"},
		{"GET", board, []string{"Origin: http://site.test"}, 403, "own page"},
		{"GET", board, []string{"Origin: http://" + another.Host}, 403, "own page"},
		{"GET", board, []string{"Origin: null"}, 403, "own page"},
		{"POST", board, nil, 405, "only reads"},
		{"PUT", page + "app.js", nil, 405, "only reads"},
		{"DELETE", page + "api/tasks/fix", nil, 405, "only reads"},
		{"OPTIONS", board, nil, 405, "only reads"},

		{"GET", page + "private.txt", nil, 404, ""},
		{"GET", page + "views/", nil, 404, ""},
		{"GET", page + "../private.txt", nil, 404, ""},
		{"GET", page + "%2e%2e%2fprivate.txt", nil, 404, ""},
		{"GET", page + "api/tasks/..%2fruns%2f" + run, nil, 404, ""},
		{"GET", page + "api/tasks/fix.lock", nil, 404, "not a task name"},
		{"GET", page + "api/tasks/nope", nil, 404, "has not been dispatched"},
		{"GET", page + "api/tasks/fix/log?run=" + run, nil, 200, "gate green"},
		{"GET", page + "api/tasks/fix/log?run=../runs/" + run, nil, 404, "has no run"},
		{"GET", page + "api/tasks/other/log?run=" + run, nil, 404, "has no run"},

		{"GET", page + "api/tasks/fix/log?at=-1", nil, 400, "at=-1 is not a whole number"},
		{"GET", page + "api/tasks/fix/diff?round=7", nil, 400, "has no round 7"},
		{"GET", page + "api/tasks/fix/graph", nil, 400, "not a plan"},
		{"GET", board + "?finished=many", nil, 400, "finished=many"},
		{"GET", page + "api/workers?by=colour", nil, 400, "cannot be grouped"},
	} {
		got := request(t, c.method, c.url, c.headers...)
		if got.status != c.status || !strings.Contains(got.body, c.says) {
			t.Errorf("%s %s %v: status %d with %q, want %d with %q", c.method, c.url, c.headers, got.status, got.body, c.status, c.says)
		}
		if policy := got.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s %s has the content policy %q", c.method, c.url, policy)
		}
	}
}

func TestFlags(t *testing.T) {
	p := newProject(t)
	p.write("../home/browser", "#!/bin/sh\necho \"$1\" >> \"$HOME/opened\"\n")
	p.env = append(p.env, "BROWSER="+filepath.Join(p.home, "browser"))
	address, err := url.Parse(p.serve("--no-open").url)
	check(t, err)
	for port, says := range map[string]string{address.Port(): "address already in use", "70000": "is no port"} {
		if got := p.farm(2, "ui", "--json", "--port", port); !strings.Contains(got, says) {
			t.Errorf("--port %s: got %s, want %q", port, got, says)
		}
	}
	page := p.serve().url
	var opened []byte
	for end := time.Now().Add(time.Minute); len(opened) == 0 && time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		opened, _ = os.ReadFile(filepath.Join(p.home, "opened"))
	}
	if string(opened) != page+"\n" {
		t.Errorf("the browser got %q, want only %q", opened, page)
	}
}

var everyRead = []string{
	"site", "board", "workers?by=tag", "forum", "tasks/fix", "tasks/fix/timeline?detail=everything", "tasks/fix/texts", "tasks/fix/diff", "tasks/fix/diff?round=0", "tasks/fix/log",
}

func TestSecretsAreMasked(t *testing.T) {
	// Only the viewer learns that the first is a secret, so the records have it in full.
	const secret, shaped = "correct-horse-battery", "ghp_0123456789abcdefghijklmn"
	p := newProject(t)
	p.work(fmt.Sprintf(`echo %[1]s %[2]s | tee src/%[1]s "$FARM_REPORT"; `, secret, shaped) + solve)
	p.dispatch(0, "fix", "Use "+secret+" and "+shaped, "--tag", secret, "--holdout", "true unseen-holdout")
	p.post("It is "+secret, "--kind", "question")
	p.write(".env", "DB_PASSWORD="+secret+"\n")
	v := p.serve("--no-open")
	for _, path := range everyRead {
		got := v.read(path).Raw
		if strings.Contains(got, secret) || strings.Contains(got, shaped) || strings.Contains(got, "unseen-holdout") {
			t.Errorf("%s shows a secret: %s", path, got)
		}
		if path != "site" && !strings.Contains(path, "timeline") && !strings.Contains(got, "[masked]") {
			t.Errorf("%s has masked nothing: %s", path, got)
		}
	}
}

func TestNothingIsWritten(t *testing.T) {
	p := newProject(t)
	p.post("Is it read?", "--kind", "question")
	// An open run whose files have moved on is where `farm diff` takes a snapshot.
	p.dispatch(5, "fix", "Mend it", "--external")
	p.write("src/a.txt", "first try\n")
	p.farm(5, "gate", "fix")
	p.write("src/a.txt", "under way\n")
	before := filesUnder(t, filepath.Dir(p.home))
	v := p.serve("--no-open")
	for _, path := range everyRead {
		v.read(path)
	}
	v.expect("tasks/fix/diff", `lines.#(kind=="added")#.text`, `["first try"]`)
	v.stop()
	after := filesUnder(t, filepath.Dir(p.home))
	if !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, stamp string) bool { return before[path] == stamp })
		t.Errorf("the viewer has written %v", after)
	}
}

func filesUnder(t *testing.T, dir string) map[string]string {
	stamps := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		info, err := os.Lstat(path)
		if err == nil {
			stamps[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}))
	return stamps
}
