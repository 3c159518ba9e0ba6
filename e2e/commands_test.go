package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

func commands() map[string]command {
	return map[string]command{
		"exits": exits, "json": checkJSON, "sh": shell, "await": await, "project": project, "gone": gone, "atmost": atMost,
		"use": use, "model": model, "herdr": herdr, "keep": keep,
	}
}

// exits STATUS PROGRAM ARG... runs a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// json PATH WANT... checks pairs of a gjson path and a value in the last stdout.
// A value that starts with ~ is a regular expression.
func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	document := ts.ReadFile("stdout")
	if !json.Valid([]byte(document)) || len(args) == 0 || len(args)%2 != 0 {
		ts.Fatalf("want one JSON value on stdout, and pairs of arguments")
	}
	for ; len(args) > 0; args = args[2:] {
		result := gjson.Get(document, args[0])
		if !result.Exists() {
			ts.Fatalf("there is no %s", args[0])
		}
		got := result.Raw
		if result.Type == gjson.String {
			got = result.Str
		}
		matches := got == args[1]
		if pattern, ok := strings.CutPrefix(args[1], "~"); ok {
			matches = regexp.MustCompile(pattern).MatchString(got)
		}
		if matches == negated {
			ts.Fatalf("%s is %s; compared with %s", args[0], got, args[1])
		}
	}
}

// keep NAME PATH puts a value of the JSON in the last stdout into a variable.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], gjson.Get(ts.ReadFile("stdout"), args[1]).String())
}

// sh SCRIPT runs a line of bash.
func shell(ts *testscript.TestScript, negated bool, args []string) {
	if err := ts.Exec("bash", append([]string{"-euc"}, args...)...); (err != nil) != negated {
		ts.Fatalf("unexpected result: %v", err)
	}
}

// await SCRIPT repeats a line of bash until it succeeds. The limit only keeps a failure from hanging.
func await(ts *testscript.TestScript, _ bool, args []string) {
	if ts.Exec("bash", "-c", `until (eval "$1") >"$WORK/await.out" 2>"$WORK/await.err"; do [ $SECONDS -lt 90 ] || { cat "$WORK"/await.*; exit 1; }; sleep 0.03; done; cat "$WORK/await.out"`, "await", args[0]) != nil {
		ts.Fatalf("it never came true")
	}
}

// project TEMPLATE [NAME] makes a new repository with one commit from a folder of the script, and enters it.
func project(ts *testscript.TestScript, _ bool, args []string) {
	name := fmt.Sprint("project-", time.Now().UnixNano())
	if len(args) > 1 {
		name = args[1]
	}
	dir := filepath.Join(ts.Getenv("WORK"), name)
	ts.Check(os.CopyFS(dir, os.DirFS(filepath.Join(ts.Getenv("WORK"), args[0]))))
	ts.Check(ts.Chdir(dir))
	ts.Setenv("PWD", dir)
	shell(ts, false, []string{"git init -q && git add -A && git commit -qm start"})
}

// gone FILE checks that the process whose id is in the file has ended.
func gone(ts *testscript.TestScript, negated bool, args []string) {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(ts.ReadFile(args[0]))).Output()
	if ended := len(state) == 0 || state[0] == 'Z'; ended == negated {
		ts.Fatalf("the process is in state %q", state)
	}
}

// atmost BYTES FILE bounds the size of a file, or of stdout.
func atMost(ts *testscript.TestScript, _ bool, args []string) {
	limit, err := strconv.Atoi(args[0])
	ts.Check(err)
	if size := len(ts.ReadFile(args[1])); size > limit {
		ts.Fatalf("%s has %d bytes", args[1], size)
	}
}

// use CLI... puts the installed copies of agent CLIs on the script's PATH.
func use(ts *testscript.TestScript, _ bool, args []string) {
	bin := filepath.Join(ts.Getenv("WORK"), "agent-bin")
	ts.Check(os.MkdirAll(bin, 0o700))
	for _, cli := range args {
		ts.Check(os.Symlink(toolPath(cli), filepath.Join(bin, cli)))
	}
	ts.Setenv("PATH", bin+":"+ts.Getenv("PATH"))
}
