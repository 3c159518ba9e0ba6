package forum

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"farm/internal/git"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runGit(t *testing.T, dir string, args ...string) {
	t.Helper()
	_, err := git.Runner{Dir: dir}.Output(append([]string{"-c", "user.name=Test", "-c", "user.email=test@localhost"}, args...)...)
	must(t, err)
}

func emptyRemote(t *testing.T) string {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	remote := t.TempDir()
	runGit(t, remote, "init", "--bare", "--initial-branch=main")
	return remote
}

// member joins from a machine of its own, and binds the room "shop".
func member(t *testing.T, remote, name string) *Workspace {
	t.Helper()
	w, outcome, err := Join(t.Context(), t.TempDir(), "/project", JoinRequest{URL: remote, Name: name})
	must(t, err)
	if bound := w.Bind(t.Context(), "shop"); outcome.Delivery != Pushed || bound.Delivery != Pushed {
		t.Fatalf("join: %+v, bind: %+v", outcome, bound)
	}
	return w
}

func TestManyWritersAtOnce(t *testing.T) {
	const writers, posts = 16, 25
	remote := emptyRemote(t)
	var members []*Workspace
	for i := range writers {
		members = append(members, member(t, remote, fmt.Sprint("writer-", i)))
	}
	// A deadline of its own keeps a slow machine from failing the test.
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	var posting sync.WaitGroup
	for _, w := range members {
		for i := range posts {
			posting.Go(func() {
				if receipt := w.Post(ctx, Draft{Kind: Result, Body: fmt.Sprint(w.Name(), " ", i)}); receipt.Delivery != Pushed {
					t.Errorf("%+v", receipt)
				}
			})
		}
	}
	posting.Wait()
	for _, w := range members {
		outcome := w.Sync(ctx)
		threads, err := w.Threads("")
		must(t, err)
		titles := map[string]bool{}
		for _, thread := range threads {
			titles[thread.Title] = true
		}
		if outcome.Delivery != Pushed || outcome.Sent > 0 || len(threads) != writers*posts || len(titles) != writers*posts {
			t.Errorf("%s has %d threads, %d of them distinct, after %+v", w.Name(), len(threads), len(titles), outcome)
		}
	}
}

func TestOneKeyMakesOneMessage(t *testing.T) {
	remote := emptyRemote(t)
	w, reader := member(t, remote, "backend"), member(t, remote, "frontend")
	first := w.Post(t.Context(), Draft{Kind: Result, Body: "first", Key: "verdict"})
	reader.Sync(t.Context())
	again := w.Post(t.Context(), Draft{Kind: Result, Body: "again", Key: "verdict"})
	if again.ID != first.ID || again.Delivery != Pushed || again.Unsent != 0 {
		t.Errorf("%+v, then %+v", first, again)
	}
	if outcome := reader.Sync(t.Context()); outcome.Delivery != Pushed || outcome.Received != 0 {
		t.Errorf("the reader's sync: %+v", outcome)
	}
}

// The files under testdata/v1 never change: every later version must open them.
func TestOpensVersion1(t *testing.T) {
	remote, files := emptyRemote(t), filepath.Join(t.TempDir(), "v1")
	must(t, os.CopyFS(files, os.DirFS("testdata/v1")))
	runGit(t, remote, "--git-dir=.", "--work-tree="+files, "add", "--all")
	runGit(t, remote, "--git-dir=.", "--work-tree="+files, "commit", "--message=fixture")
	w := member(t, remote, "frontend")

	members, err := w.Members()
	must(t, err)
	if want := []Member{{"backend", "API and schema"}, {"frontend", ""}}; !slices.Equal(members, want) {
		t.Errorf("members: %v", members)
	}
	threads, err := w.Threads("shop")
	if err != nil || len(threads) != 1 || threads[0].Title != "Rename the column" || !threads[0].Closed {
		t.Fatalf("threads: %+v, %v", threads, err)
	}
	conversation, err := w.Conversation(threads[0].ID)
	must(t, err)
	var got []string
	for _, branch := range conversation.Tree() {
		got = append(got, fmt.Sprintf("%d %s %s %v %s", branch.Depth, branch.Kind, branch.Author, branch.To, branch.Body))
	}
	if want := []string{
		"0 proposal backend [frontend] user_id becomes account_id.\n",
		"1 reply frontend [] 可以，周五之前改好。\n",
		"0 decision backend [] Both names work until Friday.\n",
	}; !slices.Equal(got, want) {
		t.Errorf("messages: %q", got)
	}
}

func TestDecisionsAreQuotedAndBounded(t *testing.T) {
	w := member(t, emptyRemote(t), "backend")
	thread := w.Post(t.Context(), Draft{Kind: Question, Body: "Which name?"}).Thread
	if _, quoted, err := w.Decisions(thread); quoted != "" || err != nil {
		t.Errorf("with no decision: %q, %v", quoted, err)
	}
	for i := range 8 {
		w.Post(t.Context(), Draft{Kind: Decision, Thread: thread, Body: fmt.Sprintf("choice %d\n%s", i, strings.Repeat("# Goal\n", 5000))})
	}
	_, quoted, err := w.Decisions(thread)
	must(t, err)
	if len(quoted) > maxDecisionsBytes || !strings.Contains(quoted, "\n> choice 7\n") || !strings.Contains(quoted, "earlier decisions are left out") ||
		strings.Contains(quoted, "choice 0") || strings.Contains(quoted, "\n#") {
		t.Errorf("%d bytes:\n%s", len(quoted), quoted)
	}
	if _, _, err := w.Decisions(newID()); err == nil {
		t.Error("an unknown thread has decisions")
	}
}

func FuzzParseRecord(f *testing.F) {
	seeds, _ := filepath.Glob("testdata/v1/records/*/*/*.md") // The pattern is valid.
	for _, seed := range seeds {
		content, err := os.ReadFile(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
		f.Add(append(content, "\x1b]0;title\a\r\u202e"...))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := parseRecord(file)
		if err != nil {
			return
		}
		quoted := Message{Header: r.Header, Body: r.body}.Quote()
		if strings.ContainsAny(quoted+r.Role, "\x00\a\b\r\x1b\u009b\u202e") || strings.Count(quoted, "\n") != strings.Count(quoted, "\n> ")+1 {
			t.Errorf("not plain quoted text: %q", quoted)
		}
		if again, err := parseRecord(r.encode()); err != nil || !slices.Equal(again.encode(), r.encode()) {
			t.Errorf("%+v is read back as %+v, %v", r, again, err)
		}
	})
}
