// Package demo stages a scratch project and a scripted model, for farm's real loop to run on.
package demo

import (
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"farm/farm"
	"farm/internal/git"
	"farm/internal/scripted"
	"farm/mux"
	"farm/pairs"
)

// Story tells the user what is real and what is not.
const Story = "the model in this demo is scripted: it claims success too early, then fixes the code. The rest is real."

// The project needs no program but bash.
const (
	brokenSlug = "slug() {\n  echo \"$1\"\n}\n"
	halfSlug   = "slug() {\n  echo \"${1/ /-}\"\n}\n"
	fixedSlug  = "slug() {\n  echo \"${1// /-}\"\n}\n"
	tests      = `. ./slug.sh
status=0
check() {
  if [ "$(slug "$1")" = "$2" ]; then echo "ok: $1"; else echo "FAIL: slug '$1' gave '$(slug "$1")', want '$2'"; status=1; fi
}
check 'hello world' hello-world
check 'one two three' one-two-three
exit $status
`
)

func script() scripted.Script {
	turn := func(code, report string) []scripted.Step {
		return []scripted.Step{
			{Tool: "write", Args: map[string]string{"path": "slug.sh", "content": code}},
			{Tool: "write", Args: map[string]string{"path": ".farm/slug-report.md", "content": report + "\n\nStatus: done\n"}},
			{Say: report},
		}
	}
	return scripted.Script{
		turn(halfSlug, "Spaces now become dashes. All tests pass."),
		turn(fixedSlug, "Only the first space was replaced. Now all are."),
	}
}

// Stage is the scratch project with its model.
type Stage struct {
	Root    string
	scratch string
	model   *http.Server
}

// SetUp makes the project and starts the model. It points this process at
// scratch records, so that the demo neither reads nor leaves anything of the user's.
func SetUp() (*Stage, error) {
	// Not TMPDIR, which may be too long for the path of a socket.
	scratch, err := os.MkdirTemp("/tmp", "farm-demo-")
	if err != nil {
		return nil, err
	}
	stage := &Stage{
		Root: filepath.Join(scratch, "project"), scratch: scratch,
		model: &http.Server{Handler: scripted.NewServer(script()), ReadHeaderTimeout: time.Minute},
	}
	listener, err := net.Listen("unix", stage.socket())
	if err == nil {
		go stage.model.Serve(listener) //nolint:errcheck // It ends with Close.
		err = errors.Join(stage.makeProject(), os.Setenv("XDG_STATE_HOME", filepath.Join(scratch, "state")))
	}
	if err != nil {
		stage.Close(false)
		return nil, err
	}
	return stage, nil
}

func (s *Stage) socket() string { return filepath.Join(s.scratch, "model") }

func (s *Stage) makeProject() error {
	if err := errors.Join(os.Mkdir(s.Root, 0o777),
		os.WriteFile(filepath.Join(s.Root, "slug.sh"), []byte(brokenSlug), 0o666),
		os.WriteFile(filepath.Join(s.Root, "test.sh"), []byte(tests), 0o666)); err != nil {
		return err
	}
	repo := git.Runner{Dir: s.Root, Env: []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1"}}
	for _, command := range [][]string{
		{"init"}, {"add", "."}, {"-c", "user.name=farm", "-c", "user.email=farm@localhost", "commit", "-m", "Start"},
	} {
		if _, err := repo.Output(command...); err != nil {
			return err
		}
	}
	return nil
}

// Dispatch starts the demo's task.
func (s *Stage) Dispatch() (*farm.Run, error) {
	project, err := farm.Open(s.Root)
	if err != nil {
		return nil, err
	}
	config := pairs.Config{
		Rules:   []pairs.Rule{{Orchestrator: "*", Workers: []string{"builtin:scripted"}, Source: "the demo"}},
		Workers: map[string]pairs.WorkerConfig{"builtin": {BaseURL: "unix:" + s.socket()}},
		Limits:  pairs.Limits{Rounds: 3, Timeout: time.Minute, GateTimeout: time.Minute},
	}
	prepared, err := project.PrepareWith(config, farm.Request{
		BriefRequest: farm.BriefRequest{Task: "slug", Goal: "Make slug turn every space into a dash.", Allow: []string{"slug.sh"}, Accept: "source test.sh"},
		Settings:     farm.Settings{As: "shell", Mux: mux.None},
	})
	if err != nil {
		return nil, err
	}
	return prepared.Dispatch()
}

// Close stops the model, and removes the project unless it is to be kept.
func (s *Stage) Close(keep bool) {
	s.model.Close()
	if !keep {
		os.RemoveAll(s.scratch)
	}
}
