package gate

import (
	"os/exec"
	"strings"
	"testing"
)

func TestRecordedSummaries(t *testing.T) {
	for output, wantNone := range map[string]bool{
		// jest 30
		"Tests:       1 skipped, 1 passed, 2 total": false,
		"Tests:       1 skipped, 1 todo, 2 total":   true,
		"No tests found, exiting with code 0":       true,
		// vitest 4
		"      Tests  1 passed | 1 skipped (2)":    false,
		"      Tests  1 skipped | 1 todo (2)":      true,
		"No test files found, exiting with code 0": true,
		// no runner of the table
		"2 warnings found in 3 files":          false,
		"4 skipped files in 2 folders":         false,
		"Tests: 5, Assertions: 9, Skipped: 1.": false,
	} {
		var tests tally
		if tests.add(output + "\n"); tests.noneRan(false) != wantNone {
			t.Errorf("%q: none ran is %v", output, !wantNone)
		}
	}
}

var realProject = map[string]string{
	"go.mod":       "module m\ngo 1.22\n",
	"bare/bare.go": "package bare\nfunc F() { println() }",
	"m_test.go": `package m
import ("fmt"; "testing")
func TestPass(t *testing.T) { t.Log("chatter") }
func TestNoLineEnd(t *testing.T) { fmt.Print("chatter") }
func TestSkip(t *testing.T) { t.Skip("chatter") }
func TestSubSkip(t *testing.T) { t.Run("a", func(t *testing.T) { t.Run("b", TestSkip) }); t.Run("c", TestSkip) }
func TestSubPass(t *testing.T) { t.Run("a", TestSkip); t.Run("b", TestPass) }
func TestBadA(t *testing.T) { t.Log("before a"); t.Parallel(); t.Error("wrong a") }
func TestBadB(t *testing.T) {
	t.Parallel()
	t.Run("good", func(t *testing.T) { t.Parallel(); t.Log("chatter") })
	t.Run("bad", func(t *testing.T) { t.Parallel(); t.Error("wrong b") })
}
func TestPanic(t *testing.T) { t.Run("a", func(t *testing.T) { t.Log("last words"); panic("boom") }) }
func TestHang(t *testing.T) { t.Log("last words"); select {} }
`,
	"Cargo.toml": "[package]\nname = \"m\"\nversion = \"0.1.0\"\n[lib]\ndoctest = false\n",
	"src/lib.rs": "#[test] fn good() {}\n#[test] #[ignore] fn later() {}",
	"test_m.py":  "import pytest\ndef test_good(): pass\ndef test_later(): pytest.skip()\n",
}

func TestRealRunners(t *testing.T) {
	t.Parallel()
	for runner, cases := range map[string]map[string]State{
		"go": {
			"go test -run 'TestPass|TestSkip' ./...":                   Green,
			"go test -run 'NoLineEnd|TestSkip'":                        Green,
			"go test -run SubPass":                                     Green,
			"env A=1 go test -run TestSkip ./...":                      NoTests,
			"go test -run SubSkip":                                     NoTests,
			"go test -run Nothing | tail":                              NoTests,
			"go test ./bare":                                           NoTests,
			"go test -cover ./bare":                                    NoTests,
			"go test -run '^$'":                                        Green,
			"go test -run '^$' && echo '1 skipped in 0.01s'":           NoTests,
			"{ go test -run TestPass .; } >out; ! grep -q chatter out": Green,
		},
		"cargo":  {"cargo test": Green, "cargo test later": NoTests, "cargo test --no-run": Green},
		"pytest": {"pytest": Green, "pytest -q -k later": NoTests, "pytest --collect-only": Green},
	} {
		t.Run(runner, func(t *testing.T) {
			if exec.Command(runner, "--help").Run() != nil && runner != "go" {
				t.Skip(runner, "is not installed")
			}
			t.Parallel()
			root := folderWith(t, realProject)
			for command, want := range cases {
				if got := runScript(t, root, command); got.State != want {
					t.Errorf("%s is %s, want %s:\n%s", command, got.State, want, got.Output)
				}
			}
		})
	}
}

func TestGoOutputHasOnlyTheFailures(t *testing.T) {
	t.Parallel()
	root := folderWith(t, realProject)
	for command, wanted := range map[string][]string{
		"go test -run 'Bad|Pass|Skip|NoLineEnd'": {"--- FAIL: TestBadA", "before a", "wrong a", "--- FAIL: TestBadB/bad", "wrong b"},
		"go test -run Panic":                     {"last words", "panic: boom"},
		"go test -run Hang -timeout 300ms":       {"last words", "test timed out"},
	} {
		got := runScript(t, root, command)
		for _, want := range wanted {
			if got.State != Red || !strings.Contains(got.Output, want) || strings.Contains(got.Output, "chatter") || strings.Contains(got.Output, "=== ") {
				t.Fatalf("%s is %s, and is to show %q and no chatter:\n%s", command, got.State, want, got.Output)
			}
		}
	}
}
