package gate

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// tally reads test runners' summaries, to tell a green run from an empty one.
// docs/verdict.md has the table.
type tally struct {
	ran, empty bool
	// Under -v, go says of each test how it ended before it says "ok" of the package.
	goSkipped, goPassed int
}

func (t *tally) noneRan() bool { return t.empty && !t.ran }

// summaries matches the closing line of cargo, pytest, jest and vitest.
var summaries = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(test result: ok\. |=* ?(no tests ran|\d+ (passed|skipped|deselected|xfailed|xpassed|warning)).* in \d|Tests:? +(\d|no tests)|No tests found|No test files found)`)
})

var somePassed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[1-9]\d* (passed|xpassed|xfailed)`) })

func (t *tally) add(lines string) {
	for line := range strings.Lines(lines) {
		if t.ran {
			return
		}
		trimmed := strings.TrimLeft(line, " ")
		switch {
		case strings.HasPrefix(trimmed, "--- PASS: "):
			t.goPassed++
		case strings.HasPrefix(trimmed, "--- SKIP: "):
			t.goSkipped++
		case strings.HasPrefix(line, "ok  \t"):
			none := strings.Contains(line, "[no tests to run]") || t.goSkipped > 0 && t.goPassed == 0
			t.ran, t.empty, t.goSkipped, t.goPassed = !none, true, 0, 0
		case strings.HasPrefix(line, "?   \t") && strings.Contains(line, "[no test files]"):
			t.empty = true
		case mayBeSummary(trimmed) && summaries().MatchString(trimmed):
			t.ran, t.empty = somePassed().MatchString(line), true
		}
	}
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
		if len(words) < 2 || words[0] != "go" || words[1] != "test" {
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

// goQuieter takes out of the output what farm's own -v has put in.
type goQuieter struct {
	out     func(lines string)
	current string              // the top-level test that is printing
	held    map[string]*excerpt // each unfinished test's output
}

func (q *goQuieter) add(lines string) {
	for line := range strings.Lines(lines) {
		switch {
		case strings.HasPrefix(line, "=== RUN "), strings.HasPrefix(line, "=== CONT "),
			strings.HasPrefix(line, "=== NAME "), strings.HasPrefix(line, "=== PAUSE "):
			q.current = testName(line)
		case isGoSuccess(line):
			delete(q.held, testName(line))
			q.current = ""
		case strings.HasPrefix(line, "--- FAIL: "):
			q.out(line)
			q.release(testName(line))
			q.current = ""
		case line == "PASS\n", strings.HasPrefix(line, "    ") && isGoSuccess(strings.TrimLeft(line, " ")):
		case strings.HasPrefix(line, "FAIL\t"), strings.HasPrefix(line, "ok  \t"):
			q.flush() // The test binary ended in the middle of a test.
			q.out(line)
		case q.current == "":
			q.out(line)
		default:
			if q.held == nil {
				q.held = map[string]*excerpt{}
			}
			if q.held[q.current] == nil {
				q.held[q.current] = &excerpt{}
			}
			q.held[q.current].add(line)
		}
	}
}

func isGoSuccess(line string) bool {
	return strings.HasPrefix(line, "--- PASS: ") || strings.HasPrefix(line, "--- SKIP: ")
}

func testName(line string) string {
	fields := append(strings.Fields(line), "")
	name, _, _ := strings.Cut(fields[2], "/")
	return name
}

func (q *goQuieter) release(test string) {
	if output := q.held[test]; output != nil {
		q.out(output.String() + "\n")
		delete(q.held, test)
	}
}

func (q *goQuieter) flush() {
	for _, test := range slices.Sorted(maps.Keys(q.held)) {
		q.release(test)
	}
	q.current = ""
}
