package gate

import (
	"maps"
	"slices"
	"strings"
)

// goQuieter takes out of the output what farm's own -v has put in.
type goQuieter struct {
	out     func(lines string)
	current string              // the test or subtest that is printing
	held    map[string]*excerpt // each unfinished test's output
}

func (q *goQuieter) add(lines string) {
	for line := range strings.Lines(lines) {
		switch outcome, test := goOutcome(line); {
		case strings.HasPrefix(line, "=== RUN "), strings.HasPrefix(line, "=== CONT "),
			strings.HasPrefix(line, "=== NAME "), strings.HasPrefix(line, "=== PAUSE "):
			q.current = append(strings.Fields(line), "")[2]
		case outcome == "FAIL":
			q.out(line)
			q.release(test)
			q.current = ""
		case outcome != "":
			delete(q.held, test)
			q.current = ""
		case line == "PASS\n":
		case strings.HasPrefix(line, "FAIL\t"), strings.HasPrefix(line, "ok  \t"):
			q.flush() // The test binary ended in the middle of a test.
			q.out(line)
		case q.current == "":
			q.out(line)
		default:
			if q.held[q.current] == nil {
				q.held[q.current] = &excerpt{}
			}
			q.held[q.current].add(line)
		}
	}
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
