package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTornRecordHarmsNoOther(t *testing.T) {
	type record struct{ Text string }
	const torn = "\n{\"Text\":\"torn\"}"
	for length := range len(torn) {
		path := filepath.Join(t.TempDir(), "journal")
		must(t, Append(path, record{"one\n"}))
		whole, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, append(whole, torn[:length]...), 0o600))
		first, offset, err := Read[record](path, 0)
		must(t, err)
		must(t, Append(path, record{"two"}))
		second, _, err := Read[record](path, offset)
		must(t, err)
		if !slices.Equal(first, []record{{"one\n"}}) || !slices.Equal(second, []record{{"two"}}) {
			t.Errorf("torn after %d bytes: %q, then %q", length, first, second)
		}
	}
}

func TestLogKeepsWholeLinesOfHeadAndTail(t *testing.T) {
	const limit, count = 4 << 10, 2000
	path := filepath.Join(t.TempDir(), "log")
	for _, start := range []int{0, count / 2} {
		log, err := OpenLog(path, limit)
		must(t, err)
		for i := range count / 2 {
			log.Add(fmt.Sprintf("第 %d 行\n", start+i))
		}
		must(t, log.Close())
	}
	data, err := os.ReadFile(path)
	must(t, err)
	head, tail, _ := strings.Cut(string(data), cutNotice+"\n")
	var wantHead, wantTail strings.Builder
	for i := range count {
		if i <= strings.Count(head, "\n") {
			fmt.Fprintf(&wantHead, "第 %d 行\n", i)
		} else if i >= count-strings.Count(tail, "\n") {
			fmt.Fprintf(&wantTail, "第 %d 行\n", i)
		}
	}
	if len(data) > limit || tail == "" || head+"\n" != wantHead.String() || tail != wantTail.String() {
		t.Errorf("the log has %d bytes:\n%s", len(data), data)
	}
}

func TestTail(t *testing.T) {
	path, long := filepath.Join(t.TempDir(), "log"), strings.Repeat("x", 40<<10)+"\n"
	content := "a\n" + long + "b\n"
	must(t, os.WriteFile(path, []byte(content), 0o600))
	for lines, want := range []string{"", "b\n", long + "b\n", content, content} {
		if got, end, err := Tail(path, lines); got != want || end != int64(len(content)) || err != nil {
			t.Errorf("%d lines: %d bytes up to %d, want %d: %v", lines, len(got), end, len(want), err)
		}
	}
}

func TestLongJournalKeepsItsOrder(t *testing.T) {
	var lines strings.Builder
	for i := range 400_000 {
		fmt.Fprintln(&lines, i)
	}
	path := filepath.Join(t.TempDir(), "journal")
	must(t, os.WriteFile(path, []byte(lines.String()), 0o600))
	numbers, _, err := Read[int](path, 0)
	if must(t, err); len(numbers) != 400_000 || !slices.IsSorted(numbers) {
		t.Errorf("got %d records; in order: %v", len(numbers), slices.IsSorted(numbers))
	}
}
