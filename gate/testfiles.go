package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
)

func hasTestName(file string) bool {
	return doublestar.MatchUnvalidated("{*_test.*,test_*.*,*.test.*,*.spec.*,*_spec.rb,*Test.{java,kt,cs,php},*Tests.{java,kt,cs,swift}}", path.Base(file))
}

func isTestFile(file string) bool {
	return hasTestName(file) || slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool {
		return dir == "test" || dir == "tests" || dir == "__tests__"
	})
}

// stillTest tells a renamed test from one that was renamed out of its runner's sight.
func stillTest(old, renamed string) bool {
	family := strings.NewReplacer(".tsx", ".js", ".ts", ".js", ".jsx", ".js", ".mjs", ".js", ".cjs", ".js")
	if family.Replace(path.Ext(old)) != family.Replace(path.Ext(renamed)) {
		return false
	}
	if goRuns(old) {
		return goRuns(renamed)
	}
	return hasTestName(renamed) || !hasTestName(old) && isTestFile(renamed)
}

func goRuns(file string) bool {
	return strings.HasSuffix(file, "_test.go") && !doublestar.MatchUnvalidated("**/{testdata,_*,.*}/**", file)
}

var skipMarkers = []string{
	".Skip(", ".Skipf(", ".SkipNow(", "go:build ignore", "mark.skip", "mark.xfail", "pytest.skip", "pytest.xfail", "unittest.skip", "skipTest(",
	"#[ignore", ".skip(", ".skip.", ".skipIf(", ".todo(", ".only(", " xit(", " xtest(", " xdescribe(", "@Disabled", "@Ignore",
}

// testNotes tells a reviewer which tests were edited, and where a skip was added.
func testNotes(store *snapshot.Store, base, now snapshot.Snapshot, changes snapshot.Changes) ([]string, error) {
	// Rust keeps tests in the files that they test.
	holders := changes.Where(func(c snapshot.Change) bool { return isTestFile(c.Path) || path.Ext(c.Path) == ".rs" })
	var notes, skipping []string
	if tests := holders.Where(func(c snapshot.Change) bool { return isTestFile(c.Path) }); len(tests) > 0 {
		notes = append(notes, "test files changed: "+text.List(tests.Paths(), 5))
	}
	var file string
	diff := text.Lines{Limit: 64 << 10, Cut: func([]byte) {}, Whole: func(lines []byte) {
		for line := range strings.Lines(string(lines)) {
			if name, ok := strings.CutPrefix(line, "+++ b/"); ok {
				file = strings.TrimRight(name, "\t\n")
			} else if added, ok := strings.CutPrefix(line, "+"); ok && !slices.Contains(skipping, file) &&
				slices.ContainsFunc(skipMarkers, func(marker string) bool { return strings.Contains(" "+added, marker) }) &&
				(path.Ext(file) != ".rs" || strings.Contains(added, "#[ignore")) {
				skipping = append(skipping, file)
			}
		}
	}}
	for paths := range slices.Chunk(holders.Paths(), git.PathsPerCommand) {
		if err := store.Show(&diff, base, now, snapshot.BareLines, paths...); err != nil {
			return nil, err
		}
	}
	if len(skipping) > 0 {
		notes = append(notes, "skip markers were added in: "+text.List(skipping, 5))
	}
	return notes, nil
}
