package brief

import (
	"strings"
	"testing"
)

func TestAcceptanceSections(t *testing.T) {
	for _, c := range []struct{ text, script, named string }{
		{"pytest", "pytest", ""},
		{"CI=1 mytool --check *.py", "CI=1 mytool --check *.py", ""},
		{"test \"'cat n'\" = 1", "test \"'cat n'\" = 1", ""},
		{"go vet \\\n  ./...\n# then the tests\ngo test ./...", "go vet \\\n  ./...\ngo test ./...", ""},
		{"cd web\nnpm test", "cd web\nnpm test", ""},
		{"- make lint\n- make check must pass.\n- npm test 全绿", "make lint\nmake check\nnpm test", ""},
		{"Run: make check", "make check", ""},
		{"$ make check", "make check", ""},
		{"'pytest -k \"甲，乙；丙\"'\n\nThat covers both cases.", "pytest -k \"甲，乙；丙\"", ""},
		{"The suite passes with 'make check'.", "make check", ""},
		{"- 'mytool verify'\n- 'checkall'", "mytool verify\ncheckall", ""},
		{"- [x] 'make a' 全绿；'make b' 全绿", "make a\nmake b", ""},
		{"- 'make a' and 'make b' pass", "make a\nmake b", ""},
		{"- Unit: 'make a'\n- Tests: 'make b'", "make a\nmake b", ""},
		{"1. './count' prints 'make 3'", "./count", "prints 'make 3'"},
		{"1. 'make a'\n2. 'TTL' is 60\n3. Look at the page\n4. 'make b' (may fail)", "make a", "'TTL' is 60|Look at the page|'make b' (may fail)"},
		{"- 'make a'\n- 'make b'\n  (optional)", "make a", "'make b' (optional)"},
		{"- 'make a'\n\nOptional:\n- 'make b'", "make a", "'make b'"},
		{"- 'cd web && npm test'\n- 'make a'\n- 'cd api && make b'", "(cd web && npm test)\nmake a\ncd api && make b", ""},
		{"- '(cd web && npm test)'\n- 'make a'", "(cd web && npm test)\nmake a", ""},
		{"'''sh\n# Goal\nmake a\ncd web\n\nnpm test # 甲；乙\n'''", "# Goal\nmake a\ncd web\n\nnpm test # 甲；乙", ""},
		{"'''bash\ncd web\nnpm test\n'''\n~~~\nmake a\n~~~", "(\ncd web\nnpm test\n)\nmake a", ""},
		{"1. First:\n   '''text\n   make a\n     make b\n   '''", "make a\n  make b", ""},
		{"'''powershell\nnpm test\n'''", "npm test", ""},
		{"'''console\n$ make a \\\n  -j2\nok\n$ make b\n'''", "make a \\\n  -j2\nmake b", ""},
		{"'''\nmake a\n'''\nExpected output:\n'''\nmake: done\n'''", "make a", "Expected output: make: done"},
		{"'''bash\nmake a\n'''\nAlso run 'make b'. \n\nCI uses 'make c' later.", "make a\nmake b", "make c"},
		{"'''bash\ncat <<EOF | grep b\n<b>\nEOF\n'''", "cat <<EOF | grep b\n<b>\nEOF", ""},
		{"### Server\n'make a'\n### Client\n'make b'\n### Notes\n'make c'", "make a\nmake b", "'make c'"},
		{"- 'make a' passes\n## Verification\n'make a'\n'make b'", "make a\nmake b", ""},
		{"make a\nmytool all", "make a", "mytool all"},
		{"'make a'\n\n| when | command |\n|--|--|\n| May | 'make b' |", "make a", "| May | 'make b' |"},
	} {
		t.Run(c.text, func(t *testing.T) {
			b := mustParse(t, someGoal+someBoundary+"## Acceptance\n"+ticks(c.text), Options{})
			if want := ticks(c.script); b.Accept != want {
				t.Errorf("script = %q, want %q", b.Accept, want)
			}
			if got := strings.Join(b.Unenforced, "|"); got != ticks(c.named) {
				t.Errorf("unenforced = %q, want %q", got, ticks(c.named))
			}
		})
	}
}
