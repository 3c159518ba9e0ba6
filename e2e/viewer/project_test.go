// Package viewer tests `farm ui` on real runs, over HTTP and in headless Chromium.
// It is apart from the scripts, whose every farm process would otherwise carry the browser's driver.
package viewer

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"farm/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"farm": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// The worker does whatever $DO says. There, `await NAME` blocks until the test has called release.
const userConfig = `[pairs]
"*" = "sh"

[workers.sh]
command = ["bash", "-c", 'await() { until [ -e "$HOME/$1" ]; do sleep 0.05; done; }; eval "$DO"']
`

// A project is a folder with a home and records of its own.
type project struct {
	t          *testing.T
	home, root string
	env        []string
}

func newProject(t *testing.T) *project {
	t.Parallel()
	dir := t.TempDir()
	p := &project{t: t, home: filepath.Join(dir, "home"), root: filepath.Join(dir, "shop")}
	p.env = []string{"HOME=" + p.home, "PATH=" + os.Getenv("PATH"), "FARM_MUX=none", "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0"}
	p.write("../home/.config/farm/config.toml", userConfig)
	p.write("../home/.gitconfig", "[user]\n\tname = Test\n\temail = test@localhost\n")
	p.write("src/a.txt", "one\nbroken\nthree\n")
	p.run(0, "git", "init", "-q")
	t.Cleanup(func() {
		for _, task := range gjson.Get(p.farm(0, "status", "--json"), `tasks.#(state=="running")#.task`).Array() {
			p.farm(0, "stop", task.Str)
		}
	})
	return p
}

func (p *project) write(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.root, name)
	check(p.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(p.t, os.WriteFile(path, []byte(content), 0o700))
}

func (p *project) release(name string) { p.write("../home/"+name, "") }

func (p *project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = p.root, p.env
	return cmd
}

// run returns the stdout of a program that must exit with status.
func (p *project) run(status int, program string, args ...string) string {
	p.t.Helper()
	var stderr bytes.Buffer
	cmd := p.command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%s: %v, want status %d\n%s%s", cmd, err, status, out, &stderr)
	}
	return string(out)
}

func (p *project) farm(status int, args ...string) string {
	p.t.Helper()
	return p.run(status, "farm", args...)
}

// work sets what the next workers do.
func (p *project) work(script string) { p.env = append(p.env, "DO="+script) }

// dispatch starts a task that may change src/ and passes once src/a.txt has the task's name.
func (p *project) dispatch(status int, task, goal string, flags ...string) string {
	p.t.Helper()
	accept := "grep " + task + " src/a.txt || { echo FAIL: no " + task + "; exit 1; }"
	return p.farm(status, slices.Concat([]string{"dispatch", task, "--json", "--goal", goal, "--allow", "src/**", "--accept", accept}, flags)...)
}

const solve = `echo $FARM_TASK >> src/a.txt`

// post adds a message to a forum, which the first post sets up, and returns its id.
func (p *project) post(body string, flags ...string) string {
	p.t.Helper()
	if remote := filepath.Join(p.home, "forum.git"); os.Mkdir(remote, 0o700) == nil {
		p.run(0, "git", "init", "-q", "--bare", remote)
		p.farm(0, "forum", "join", remote, "--name", "backend")
		p.farm(0, "forum", "bind", "shop")
	}
	p.write("../home/post.md", body)
	return gjson.Get(p.farm(0, append([]string{"forum", "post", "--json", "--file", filepath.Join(p.home, "post.md")}, flags...)...), "id").Str
}

// A viewer is a running `farm ui`.
type viewer struct {
	t    *testing.T
	url  string
	stop func()
}

func (p *project) serve(flags ...string) viewer {
	p.t.Helper()
	var stderr bytes.Buffer
	cmd := p.command("farm", append([]string{"ui", "--json"}, flags...)...)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	check(p.t, err)
	check(p.t, cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt) // Wait tells if it has ended before.
		if err := cmd.Wait(); err != nil || stderr.Len() > 0 {
			p.t.Errorf("farm ui: %v\n%s", err, &stderr)
		}
	})
	p.t.Cleanup(stop)
	var printed struct{ URL string }
	check(p.t, json.NewDecoder(stdout).Decode(&printed))
	return viewer{p.t, printed.URL, stop}
}

type reply struct {
	status int
	header http.Header
	body   string
}

// request follows no redirect. Each header is "Name: value".
func request(t *testing.T, method, url string, headers ...string) reply {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	check(t, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			req.Host = value
		} else {
			req.Header.Set(name, value)
		}
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return reply{response.StatusCode, response.Header, string(body)}
}

// read returns the JSON under api/.
func (v viewer) read(path string) gjson.Result {
	v.t.Helper()
	got := request(v.t, http.MethodGet, v.url+"api/"+path)
	if got.status != http.StatusOK {
		v.t.Fatalf("%s: status %d: %s", path, got.status, got.body)
	}
	return gjson.Parse(got.body)
}

// expect compares a part of the JSON under api/ with want.
func (v viewer) expect(path, part, want string) {
	v.t.Helper()
	if got := v.read(path).Get(part).Raw; got != want {
		v.t.Errorf("%s has %s = %s, want %s", path, part, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
