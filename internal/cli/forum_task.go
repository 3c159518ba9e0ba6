package cli

import (
	"context"
	"fmt"
	"time"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/forum"
	"farm/internal/text"
)

// forumPatience bounds how long a forum can hold up a task's start, or its verdict.
const forumPatience = 20 * time.Second

// threadFlags tie a dispatch to a thread.
type threadFlags struct {
	ThreadID   string `name:"thread" placeholder:"ID" help:"Put this forum thread's decisions in the brief, and post the verdict there."`
	ForumAlias string `name:"forum" placeholder:"ALIAS" help:"The forum of --thread, if this machine is in several."`
}

// find returns nil if no thread is asked for.
func (flags threadFlags) find(project farm.Project, offline bool) (*farm.Thread, error) {
	if flags.ThreadID == "" && flags.ForumAlias != "" {
		return nil, fault.New("--forum needs --thread").WithHint("add --thread ID, or drop --forum")
	} else if flags.ThreadID == "" {
		return nil, nil
	}
	found, thread, err := readThread(project.Root, flags.ForumAlias, flags.ThreadID, offline)
	if err != nil {
		return nil, err
	}
	return found, thread.CheckOpen()
}

// readThread goes on with this machine's copy if the sync fails.
func readThread(root, alias, id string, offline bool) (*farm.Thread, forum.Thread, error) {
	w, err := openForum(root, alias)
	if err != nil {
		return nil, forum.Thread{}, err
	}
	found := &farm.Thread{Forum: w.Alias}
	if !offline {
		ctx, cancel := taskForumContext()
		defer cancel()
		if outcome := w.Sync(ctx); outcome.Error != "" {
			found.Doubt = "this machine's copy of the forum may lack decisions: " + outcome.Error
		}
	}
	thread, decisions, err := w.Decisions(id)
	if err != nil && found.Doubt != "" {
		err = fmt.Errorf("%w; %s", err, found.Doubt)
	}
	found.ID, found.Decisions = thread.ID, decisions
	return found, thread, err
}

func taskForumContext() (context.Context, func()) {
	return context.WithTimeoutCause(context.Background(), forumPatience, fmt.Errorf("%s have passed", forumPatience))
}

// rereadThread has the decisions that were made since a task's run began, often in answer
// to its blocker. It returns nil if there is no thread to read, or no resume to read it for.
func rereadThread(project farm.Project, task string) *farm.Thread {
	run, err := project.Latest(task)
	if err != nil || run.Thread == nil || run.Live() {
		return nil
	}
	found, _, err := readThread(project.Root, run.Thread.Forum, run.Thread.ID, false)
	if err != nil {
		found = run.Thread
		found.Doubt = "the thread's decisions could not be read again: " + err.Error()
	}
	return found
}

// postOwed posts the verdicts that the tasks' supervisors did not live to post.
func postOwed(project farm.Project, tasks ...string) error {
	for _, task := range tasks {
		if run, err := project.Latest(task); err == nil { // The command itself reports an unknown task.
			if err := run.PostOwed(postVerdict); err != nil {
				return err
			}
		}
	}
	return nil
}

// postVerdict is the farm.Poster.
func postVerdict(p farm.Posting) string {
	thread := p.Spec.Thread
	draft := forum.Draft{Kind: forum.Blocker, Thread: thread.ID, Key: p.Key, Body: describePosting(p)}
	if p.Verdict.Outcome == farm.Passed {
		draft.Kind = forum.Result
	}
	var receipt forum.Receipt
	if w, err := openForum(p.Spec.Root, thread.Forum); err != nil {
		receipt = forum.Refuse(err)
	} else {
		ctx, cancel := taskForumContext()
		defer cancel()
		receipt = w.Post(ctx, draft)
	}
	switch receipt.Delivery {
	case forum.Pushed:
		return fmt.Sprintf("posted to thread %s as %s %s", thread.ID, draft.Kind, receipt.ID)
	case forum.Invalid:
		return fmt.Sprintf("not posted to thread %s: %s", thread.ID, receipt.Error)
	default:
		return fmt.Sprintf("not posted to thread %s (%s), but kept for `farm forum sync`: %s", thread.ID, receipt.Delivery, receipt.Error)
	}
}

// describePosting leaves out what only helps on this machine, and the output of the gates, which may hold anything.
func describePosting(p farm.Posting) string {
	const mostPaths = 20
	// The cut comes last, or it could leave half of a secret or a path.
	public := func(s string, limit int) string {
		return text.Clip(forum.WithoutLocalPaths(p.Masker.Clean(s), p.Place, p.Spec.Root), limit)
	}
	v := p.Verdict
	shared := farm.Verdict{
		Task: v.Task, Outcome: v.Outcome, Reason: public(v.Reason, 1<<10), Worker: v.Worker, Corrections: v.Corrections, Seconds: v.Seconds,
		Changed: v.Changed[:min(len(v.Changed), mostPaths)], ChangedCount: v.ChangedCount, Diffstat: v.Diffstat,
		Violations: v.Violations[:min(len(v.Violations), mostPaths)], ViolationsCount: v.ViolationsCount,
		Gate: farm.GateRun{Command: public(v.Gate.Command, 300), ExitCode: v.Gate.ExitCode, Baseline: v.Gate.Baseline},
	}
	if v.Summary != "" && (v.Outcome == farm.Blocked || v.Outcome == farm.Passed) { // Only an audit that passes has one.
		shared.Report, shared.Summary = "in the worker's own words:", public(v.Summary, 2<<10)
	}
	return public(fmt.Sprintf("%s%-11s%s\n", describeVerdict(&shared), "goal", text.Line(public(p.Spec.Brief.Goal, 300), 300)), 16<<10)
}
