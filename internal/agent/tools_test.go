package agent

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestWritesAreRefusedWithTheReason(t *testing.T) {
	job := newJob(t)
	outside := filepath.Join(t.TempDir(), "outside")
	files := []string{outside}
	for _, name := range []string{"README", "src/a_test.go", "src/check.sh", "src/sub/.git/config"} {
		files = append(files, filepath.Join(job.Root, name))
	}
	for _, file := range files {
		writeFile(t, file, "old")
	}
	for link, target := range map[string]string{"out": filepath.Dir(outside), "alias": "a_test.go", "up": "..", "dangling": "../new"} {
		must(t, os.Symlink(target, filepath.Join(job.Root, "src", link)))
	}
	must(t, syscall.Mkfifo(filepath.Join(job.Root, "src/pipe"), 0o600))

	for path, want := range map[string]string{
		"README":              "allows only src/**",
		"src/../README":       "allows only src/**",
		"src/up/README":       "allows only src/**",
		"src/a_test.go":       "forbids",
		"src/alias":           "forbids",
		"src/check.sh":        "protected",
		"src/sub/.git/config": "belongs to git",
		"src/.GIT/config":     "belongs to git",
		"../new":              "outside the project",
		outside:               "outside the project",
		"src/out/outside":     "outside the project",
		"src/out/deep/new":    "outside the project",
		"src/dangling":        "which does not exist",
		"src/pipe":            "not a regular file",
		job.Brief:             "it is the brief",
	} {
		for _, name := range []string{"write", "edit"} {
			result := callTool(t, job, name, object{"path": path, "content": "new", "oldText": "old", "newText": "new"})
			if !result.failed || !strings.Contains(result.text, want) {
				t.Errorf("%s %s: got %+v, want %q", name, path, result, want)
			}
		}
	}
	for _, file := range files {
		wantText(t, readFile(t, file), "old")
	}
}

func TestReadOnlyJobWritesOnlyItsReport(t *testing.T) {
	job := newJob(t)
	job.ReadOnly = true
	wantText(t, callTool(t, job, "write", object{"path": "src/a.go", "content": ""}).text, "read-only")
	callTool(t, job, "write", object{"path": job.Report, "content": "Status: done"})
	wantText(t, readFile(t, job.Report), "Status: done")
}

func TestWriteMakesFoldersInALinkedProject(t *testing.T) {
	job := newJob(t)
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(job.Root, link))
	job.Root = link
	path := filepath.Join(link, "src/new/b.go")
	callTool(t, job, "write", object{"path": path, "content": "package b"})
	wantText(t, readFile(t, path), "package b")
}

func TestEdit(t *testing.T) {
	for _, test := range []struct{ before, oldText, newText, after, says string }{
		{"a\nb\n", "a\nb", "c", "c\n", "Edited"},
		{"a\r\nb\r\n", "a\nb", "c\nd", "c\r\nd\r\n", "Edited"},
		{"a\r\nb\r\n", "a\r\n", "c\r\nd\n", "c\r\nd\r\nb\r\n", "Edited"},
		{"a\r\nb\nc\n", "b\nc", "d\ne", "a\r\nd\ne\n", "Edited"},
		{"\ufeffa \xe9", "a", "b", "\ufeffb \xe9", "Edited"},
		{"a a", "a", "b", "a a", "occurs 2 times"},
		{"a", "b", "c", "a", "not in the file"},
		{"a", "", "c", "a", "empty"},
		{"a", "a", "a", "a", "nothing changed"},
	} {
		job := newJob(t)
		path := filepath.Join(job.Root, "src/run.sh")
		must(t, os.WriteFile(path, []byte(test.before), 0o700))
		wantText(t, callTool(t, job, "edit", object{"path": path, "oldText": test.oldText, "newText": test.newText}).text, test.says)
		info, err := os.Stat(path)
		must(t, err)
		if got := readFile(t, path); got != test.after || info.Mode() != 0o700 {
			t.Errorf("%+v: got %q with mode %s", test, got, info.Mode())
		}
	}
}

func TestToolOutput(t *testing.T) {
	job := newJob(t)
	for name, content := range map[string]string{
		"lines": "one\ntwo\nthree\n", "empty": "", "binary": "two\x00", "long": strings.Repeat("1234567\n", 10000),
		"wide": strings.Repeat("界", 100000), "huge": strings.Repeat("\n", maxFileBytes+1),
		"src/名.txt": "-flag", ".gitignore": "built\n", "built": "ignored",
	} {
		writeFile(t, filepath.Join(job.Root, name), content)
	}
	outside := t.TempDir()
	writeFile(t, filepath.Join(outside, "file"), "elsewhere")
	must(t, os.Symlink(outside, filepath.Join(job.Root, "out")))
	must(t, os.Symlink(filepath.Join(outside, "file"), filepath.Join(job.Root, "link")))

	for _, test := range []struct {
		tool string
		args object
		want string
	}{
		{"read", object{"path": "lines"}, "one\ntwo\nthree\n"},
		{"read", object{"path": "lines", "offset": "2", "limit": 1}, "two\n\n[Lines 2-2 of 3. Use offset=3 for more.]"},
		{"read", object{"path": "lines", "offset": 4}, "Error: offset 4 is past the end"},
		{"read", object{"path": "long"}, "[Lines 1-2048 of 10000. Use offset=2049 for more.]"},
		{"read", object{"path": "wide"}, "界 … 界"},
		{"read", object{"path": "empty"}, "(no output)"},
		{"read", object{"path": "."}, "src/\n"},
		{"read", object{"path": job.Brief}, "# Fix it"},
		{"read", object{"path": "binary"}, "Error: binary is not a text file"},
		{"read", object{"path": "huge"}, "Error: huge is larger than 8 MiB"},
		{"read", object{"path": "gone"}, "Error: gone does not exist"},
		{"read", object{"path": "link"}, "Error: link leads outside the project"},
		{"search", object{"pattern": "t(wo|en)"}, "lines:2:two\n"},
		{"search", object{"pattern": "-flag", "path": "*.txt"}, "src/名.txt:1:-flag"},
		{"search", object{"pattern": "two", "path": "src"}, "No matches."},
		{"search", object{"pattern": "ignored|elsewhere"}, "No matches."},
		{"search", object{"pattern": "123"}, "bytes left out]"},
		{"search", object{"pattern": "("}, "Error: exit status 128"},
		{"search", object{"pattern": "e", "path": "out"}, "Error: out leads outside the project"},
		{"bash", object{"command": "cat; cat src/a.go"}, "package a"},
		{"bash", object{"command": `printf '\033[31mred\n' >&2; exit 3`}, "red\n\nError: exit status 3"},
		{"bash", object{"command": "seq 1000000"}, "999999\n1000000\n"},
		{"bash", object{"command": "sleep 1000", "timeout": 0.05}, "Error: timed out after 50ms"},
	} {
		result := callTool(t, job, test.tool, test.args)
		if !strings.Contains(result.text, test.want) || result.failed != strings.Contains(test.want, "Error: ") || len(result.text) > maxOutputBytes+100 {
			t.Errorf("%s %v: got %d bytes, %.300q, want %q", test.tool, test.args, len(result.text), result.text, test.want)
		}
	}
}

func TestBackgroundJobDoesNotHoldTheShell(t *testing.T) {
	result := callTool(t, newJob(t), "bash", object{"command": "sleep 1000 & echo $!"})
	pid, err := strconv.Atoi(strings.TrimSpace(result.text))
	if err != nil || result.failed {
		t.Fatalf("got %+v", result)
	}
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}
