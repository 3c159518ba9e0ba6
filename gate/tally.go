package gate

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// tally reads test runners' summaries, to tell a green run from an empty one.
// docs/verdict.md has the table.
type tally struct {
	ran, goEmpty, otherEmpty bool
	// Under -v, go says of each test how it ended before it says "ok" of the package.
	goSkipped, goPassed int
	lastPassed          string
}

// noneRan reports whether runners spoke and none ran a test. compilesOnly excuses go's silence.
func (t *tally) noneRan(compilesOnly bool) bool {
	return !t.ran && (t.otherEmpty || t.goEmpty && !compilesOnly)
}

// summaries matches the closing line of cargo, pytest, jest and vitest.
var summaries = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(test result: ok\. ` +
		`|=* ?(no tests ran|\d+ (passed|skipped|deselected|xfailed|xpassed)(, \d+ [a-z ]+)*) in \d+\.\d+ ?s` +
		`|Tests:? +(\d+ (passed|skipped|todo|total)|no tests)|No tests found|No test files found)`)
})

var somePassed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[1-9]\d* (passed|xpassed|xfailed|expected fail)`) })

func (t *tally) add(lines string) {
	for line := range strings.Lines(lines) {
		if t.ran {
			return
		}
		trimmed := strings.TrimLeft(line, " ")
		switch outcome, test := goOutcome(line); {
		case outcome != "":
			t.addGoTest(outcome, test)
		case line == "testing: warning: no tests to run\n": // all that go says when it is given no package
			t.goSkipped, t.goPassed = 1, 0
		case strings.HasPrefix(line, "ok  \t"):
			none := strings.Contains(line, "[no tests to run]") || t.goSkipped > 0 && t.goPassed == 0
			t.ran, t.goEmpty, t.goSkipped, t.goPassed, t.lastPassed = !none, true, 0, 0, ""
		case strings.HasPrefix(line, "?   \t") && strings.Contains(line, "[no test files]"),
			strings.HasPrefix(line, "\t") && strings.Contains(line, "\t\tcoverage: "): // the same under -cover
			t.goEmpty = true
		case mayBeSummary(trimmed) && summaries().MatchString(trimmed):
			t.ran, t.otherEmpty = somePassed().MatchString(line), true
		}
	}
}

func (t *tally) addGoTest(outcome, test string) {
	// A test passes even if all its subtests were skipped, so they count in its place.
	if t.lastPassed != "" && strings.HasPrefix(test, t.lastPassed+"/") {
		t.goPassed--
	}
	if t.lastPassed = ""; outcome == "SKIP" {
		t.goSkipped++
	} else {
		t.goPassed, t.lastPassed = t.goPassed+1, test
	}
}

// goOutcome reads a line such as "--- PASS: TestName (0.00s)". What a test
// printed without a line end stands before it.
func goOutcome(line string) (outcome, test string) {
	start := strings.LastIndex(line, "--- ")
	if start < 0 || !strings.HasSuffix(line, "s)\n") {
		return "", ""
	}
	outcome, rest, _ := strings.Cut(line[start+len("--- "):], ": ")
	if outcome != "PASS" && outcome != "SKIP" && outcome != "FAIL" {
		return "", ""
	}
	test, _, _ = strings.Cut(rest, " ")
	return outcome, test
}

// mayBeSummary spares most lines the regular expression.
func mayBeSummary(line string) bool {
	return strings.Contains(line, "est") || strings.Contains(line, " in ")
}

// compilesOnly reports whether the script asks `go test` to run no test. The
// other runners print no summary when asked for that.
func (s *Script) compilesOnly() bool {
	asked := false
	for _, call := range s.calls {
		words := call.program()
		if !isGoTest(words) {
			continue
		}
		run, _ := option(words, "-run", "--run")
		count, _ := option(words, "-count", "--count")
		_, lists := option(words, "-list", "-bench")
		if !slices.Contains([]string{"^$", "$^", "NONE", "-"}, run) && count != "0" && !lists && !slices.Contains(words, "-c") {
			return false
		}
		asked = true
	}
	return asked
}
