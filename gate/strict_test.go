package gate

import (
	"os/exec"
	"strings"
	"testing"

	"farm/internal/proc"

	"pgregory.net/rapid"
)

func TestStrictStatus(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{
		"false\ntrue":                      1,
		"(exit 3); true":                   3,
		"! true\ntrue":                     1,
		"! false # comment\ntrue;":         0,
		"false && true\ntrue":              1,
		"false || true\ntrue":              0,
		"false || { false; true; }":        1,
		"{ false; true; } || exit 9":       0,
		"test a \\\n = b\ntrue":            1,
		"false &\nwait":                    0,
		"grep -q a <<E\nb\nE\ntrue":        1,
		"time grep -q a <<E\nb\nE\ntrue":   1,
		"cat <<E | grep -qx a\na\nE\ntrue": 0,

		"for x in false true; do $x; done":                        1,
		"printf 'false\\ntrue\\n' | while read x; do $x; done":    1,
		"if false; then :; else false; true; fi":                  1,
		"case a in a) false; true;; esac":                         1,
		"f() { false; true; }; g() { f; true; }; g":               1,
		"f() { false; true; }; f; ! f":                            1,
		"f() { false; true; }; if f; then :; else exit 2; fi":     0,
		"f() { false && return 1; true; }; f":                     0,
		"f() { false; true; }; trap f EXIT; true":                 0,
		"false; f() { return $?; }":                               1,
		"(exit 2); [ $? = 2 ]":                                    0,
		"(exit 2); s=$?; true; exit $s":                           2,
		"(exit 2); echo $?":                                       2,
		"false | true | cat; exit ${PIPESTATUS[0]}":               1,
		"false && exit 1":                                         0,
		"true && { echo found; exit 4; }\ntrue":                   4,
		"false && exit 0\ntrue":                                   1,
		"for x in 1 2; do false && continue; true; done":          0,
		"for x in false true; do $x && continue; done":            1,
		"for x in false true; do $x && break; done":               0,
		"for x in false false; do $x && break; done":              1,
		"if false | tail; then true; else exit 5; fi":             5,
		"(exit 3) | tail -1":                                      3,
		"false 2>&1 | tee /dev/null | cat":                        1,
		"{ false; true; } | cat":                                  1,
		"yes | head -1":                                           0,
		"(seq 1000000; exit 7) | head -1":                         7,
		"false | true":                                            0,
		"false | sort | tail":                                     0,
		"time false | tail":                                       1,
		"! echo old | grep old | head":                            1,
		"! echo new | grep old | head":                            0,
		"set -o pipefail; false | sort | tail":                    1,
		"set -o pipefail; yes | head -1":                          0,
		"set -euo pipefail; seq 1000000 | head -1; ! false | cat": 0,
		"set -euo pipefail; (exit 6) | head -1":                   6,
	} {
		if got := runScript(t, t.TempDir(), script); got.ExitCode != want {
			t.Errorf("%q exits %d, want %d: %s", script, got.ExitCode, want, got.Output)
		}
	}
}

func TestStrictKeepsLineNumbers(t *testing.T) {
	if got := runScript(t, t.TempDir(), "true | cat\ntrue\necho $LINENO"); got.Output != runBash(t, "true\ntrue\necho $LINENO") {
		t.Errorf("got %q", got.Output)
	}
}

func runBash(t *testing.T, script string) string {
	out, err := exec.Command(proc.Bash(), "-c", script).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

// drawScript leaves out the two forms that pass where bash fails, on purpose: a
// guard at the end, and a filtered pipeline that is negated or a condition.
func drawScript(t *rapid.T, depth int) string {
	forms := []string{
		"true", "false", "! true", "! false", "x=1", "x=(1 2)", "[[ -n 中 ]]", "((1))", "let x=1", "export x=1", "echo \\\n a", ">/dev/null",
		"echo `echo a`", "echo \"$(false)\"", "2>&1 false | cat", "true | head -1", "false | true | tail", "! true | sort", "time ! false",
		"[ $? = 0 ]", "set -o pipefail", "set -e", "{ cat <<E\n;\nE\n}", "{ time cat <<-E | head\n\ta\n\tE\n}", "{ true & }",
	}
	if depth > 0 && rapid.Bool().Draw(t, "nested") {
		forms = []string{
			"@; @", "@ # note\n@", "@ && @", "{ @; } &&\n@", "false || { @; }", "{ @; } || false", "( @ )", "{ @; } | tee /dev/null",
			"true | { @; }", "time { @; }", "if true; then @; fi", "if false; then :; elif true; then ( @ ) fi", "for i in 1 2; do @; done",
			"case a in a) @;; esac", "case a in a) @\nesac", "f#() { @; }; f#", "until true; do @; done",
		}
	}
	form := strings.ReplaceAll(rapid.SampledFrom(forms).Draw(t, "form"), "f#", strings.Repeat("f", depth+1))
	for strings.Contains(form, "@") {
		form = strings.Replace(form, "@", drawScript(t, depth-1), 1)
	}
	return form
}

func TestStrictNeverPassesWhatBashFails(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		command := drawScript(t, 3) + "\n" + drawScript(t, 3)
		script, err := Parse(command)
		if err != nil {
			t.Skip(err)
		}
		rewritten, _ := script.strict()
		if out, err := exec.Command(proc.Bash(), "-n", "-c", rewritten).CombinedOutput(); err != nil || len(out) > 0 {
			t.Fatalf("%s\nbecomes\n%s\n%s", command, rewritten, out)
		}
		if exec.Command(proc.Bash(), "-c", command).Run() != nil && exec.Command(proc.Bash(), "-c", rewritten).Run() == nil {
			t.Fatalf("%s\npasses as\n%s", command, rewritten)
		}
	})
}
