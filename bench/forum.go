package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"slices"
	"time"
)

const (
	smallForum  = 1000
	largeForum  = 100_000
	postLimit   = 1.25
	inboxTarget = 50 * time.Millisecond
)

// forumSuite times an empty inbox and a post, in a small forum and a large one.
func forumSuite(l *lab) error {
	r := &repo{dir: l.path("forum")}
	if err := os.Mkdir(r.dir, 0o755); err != nil {
		return err
	}
	for _, messages := range []int{smallForum, largeForum} {
		if err := r.makeForum(messages); err != nil {
			return err
		}
	}
	if err := r.racePosts(); err != nil {
		return err
	}
	return r.raceInbox()
}

// racePosts also times a bare push, as the remote's git reads the whole tree to check any commit that it is sent.
func (r *repo) racePosts() error {
	post := func(messages int) *rival {
		return &rival{
			name: fmt.Sprintf("post, %d messages", messages), prints: "^pushed", reset: "echo $$ > body",
			argv: forumArgv(messages, "post", "--kind", "reply", "--thread", messageID(0), "--file", "body"),
		}
	}
	push := func(messages int) *rival {
		clone := fmt.Sprint("clone-", messages)
		return &rival{
			name:  fmt.Sprintf("git push of an empty commit, %d messages", messages),
			reset: fmt.Sprintf("cd %s; git update-ref refs/heads/empty $(git commit-tree -p empty -m empty empty^{tree})", clone),
			argv:  []string{"git", "-C", clone, "push", "--quiet", "origin", "empty:refs/bench/empty"}, // Members fetch only branches.
		}
	}
	small, large, smallPush, largePush := post(smallForum), post(largeForum), push(smallForum), push(largeForum)
	large.base, large.limit = []*rival{small}, postLimit
	if err := r.race("Forum posts", "", small, large, smallPush, largePush); err != nil {
		return err
	}
	smallOwn, largeOwn := small.median()-smallPush.median(), large.median()-largePush.median()
	times := float64(largeOwn) / float64(smallOwn)
	printRow(large.name+", beyond the push", millis(largeOwn), "", fmt.Sprintf("%.2f × %s", times, millis(smallOwn)),
		fmt.Sprintf("≤ %g ×", postLimit), yesNo(times <= postLimit))
	return nil
}

func (r *repo) raceInbox() error {
	fetch := &rival{name: "git fetch", argv: []string{"git", "-C", fmt.Sprint("clone-", largeForum), "fetch", "--quiet", "origin", "main:main"}}
	inbox := &rival{name: "inbox", argv: forumArgv(largeForum, "inbox"), prints: "^nothing unread"}
	if err := r.race(fmt.Sprintf("Forum of %d messages, nothing new", largeForum), "", fetch, inbox); err != nil {
		return err
	}
	own := inbox.median() - fetch.median()
	printRow("inbox beyond the fetch", millis(own), "", "", "≤ "+millis(inboxTarget), yesNo(own <= inboxTarget))
	return nil
}

func forumArgv(messages int, args ...string) []string {
	return slices.Concat([]string{"farm", "forum"}, args, []string{"--forum", fmt.Sprint(messages)})
}

// makeForum joins a forum whose messages have a commit each, ten to a thread, and reads them all.
func (r *repo) makeForum(messages int) error {
	log.Printf("making a forum of %d messages", messages)
	err := r.sh(fmt.Sprintf("git init -q --bare %d.git; farm forum join %[1]d.git --name me --alias %[1]d; farm forum bind shop --forum %[1]d", messages))
	if err != nil {
		return err
	}
	var stream bytes.Buffer
	stream.WriteString("reset refs/heads/main\nfrom refs/heads/main^0\n")
	for i := range messages {
		id := messageID(i)
		file := fmt.Sprintf(`{"id":%q,"kind":"result","author":"other","time":"2026-01-01T00:00:00Z","room":"shop","thread":%q}`+"\n\nMessage %d\n", id, messageID(i-i%10), i)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter other <> %d +0000\ndata 0\nM 100644 inline records/%s/%s/%s.md\ndata %d\n%s\n",
			time.Now().Unix(), id[:2], id[2:3], id, len(file), file)
	}
	fill := r.command("git", "-C", fmt.Sprint(messages, ".git"), "fast-import", "--quiet")
	fill.Stdin = &stream
	if _, err := output(fill); err != nil {
		return err
	}
	start := time.Now()
	if err := r.sh(fmt.Sprintf("farm forum inbox --clear --timeout 20m --forum %d | grep 'more marked as read'", messages)); err != nil {
		return err
	}
	log.Printf("its first sync took %.1f s", time.Since(start).Seconds())
	return r.sh(fmt.Sprintf("git clone -q --bare %d.git clone-%[1]d; git -C clone-%[1]d branch empty main; sync", messages))
}

func messageID(i int) string { return fmt.Sprintf("%.10x", sha256.Sum256(fmt.Append(nil, i))) }

// crowdSuite has 16 machines post 25 messages each, one after another, so that nearly every push is in a race.
func crowdSuite(l *lab) error {
	r := &repo{dir: l.path("crowd")}
	if err := os.Mkdir(r.dir, 0o755); err != nil {
		return err
	}
	const onEach = `each() { for n in $(seq 16); do (export XDG_STATE_HOME=$PWD/machine-$n; eval "$1") & pids="${pids-} $!"; done; for pid in $pids; do wait $pid; done; }; each `
	if err := r.sh("git init -q --bare crowd.git\n" + onEach + `'farm forum join crowd.git --name writer-$n; farm forum bind shop'`); err != nil {
		return err
	}
	start := time.Now()
	if err := r.sh(onEach + `'for i in $(seq 25); do echo "$n $i" | farm forum post --kind result --timeout 10m || farm forum sync --timeout 10m; done'`); err != nil {
		return err
	}
	printHead("Forum with 16 machines that post at once", "posts", "time")
	printRow("400", millis(time.Since(start)))
	return r.sh(onEach + `'farm forum threads --limit 1 | grep "and 399 more"'`)
}
