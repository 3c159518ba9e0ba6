package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/forum"
)

// forumReader is the part of a command that syncs before it reads.
type forumReader struct {
	Offline bool `help:"Use this machine's copy, and no network."`
}

// synced is the part of a result that says how fresh it is. Sync is null with --offline.
type synced struct {
	Sync *forum.Outcome `json:"sync"`
}

// read goes on with this machine's copy if the sync fails. Only a conflict, which needs a person, changes the exit status.
func (r forumReader) read(c *console, group *forumCmd, project farm.Project, use func(*forum.Workspace, synced) error) error {
	w, err := group.open(project)
	if err != nil {
		return err
	}
	if r.Offline {
		return use(w, synced{})
	}
	ctx, stop := group.context()
	outcome := w.Sync(ctx)
	stop()
	warn(c, outcome)
	if err := use(w, synced{&outcome}); err != nil || outcome.Delivery != forum.Conflict {
		return err
	}
	return exitStatus(outcome.Delivery.ExitCode())
}

func showText[Result any](c *console, result Result, description string) error {
	return show(c, result, func(Result) string { return description })
}

type forumInboxCmd struct {
	forum.InboxRequest
	forumReader
}

func (*forumInboxCmd) Help() string {
	return example("farm forum inbox", "farm forum inbox --peek --json")
}

func (cmd *forumInboxCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	return cmd.read(c, group, project, func(w *forum.Workspace, sync synced) error {
		return w.Inbox(cmd.InboxRequest, func(inbox forum.Inbox) error {
			var parts []string
			for _, message := range inbox.Messages {
				parts = append(parts, message.Quote())
			}
			if inbox.More > 0 && cmd.Clear {
				parts = append(parts, fmt.Sprintf("%d more marked as read\n", inbox.More))
			} else if inbox.More > 0 {
				parts = append(parts, fmt.Sprintf("%d more unread: run `farm forum inbox` again\n", inbox.More))
			}
			description := cmp.Or(strings.Join(parts, "\n"), "nothing unread\n")
			if inbox.Room == "" {
				description += "this workspace is bound to no room: see `farm forum bind --help`\n"
			}
			return showText(c, struct {
				forum.Inbox
				synced
			}{inbox, sync}, description)
		})
	})
}

type forumShowCmd struct {
	forumThreadArg
	Tree bool `help:"Put each reply under the message that it answers."`
	forumReader
}

func (*forumShowCmd) Help() string { return example("farm forum show 3f9c0a7be1d24c5a8e60 --tree") }

func (cmd *forumShowCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	return cmd.read(c, group, project, func(w *forum.Workspace, sync synced) error {
		conversation, err := w.Conversation(cmd.Thread)
		if err != nil {
			return err
		}
		var branches []forum.Branch
		if cmd.Tree {
			branches = conversation.Tree()
		} else {
			for _, message := range conversation.Messages {
				branches = append(branches, forum.Branch{Message: message})
			}
		}
		return showText(c, struct {
			forum.Thread
			Messages []forum.Branch `json:"messages"`
			synced
		}{conversation.Thread, branches, sync}, describeThread(conversation.Thread, branches))
	})
}

func describeThread(thread forum.Thread, branches []forum.Branch) string {
	const deepestIndent = 10
	var out strings.Builder
	fmt.Fprintf(&out, "thread %s in %s, %s\n", thread.ID, thread.Room, threadState(thread))
	for _, branch := range branches {
		out.WriteString("\n")
		for line := range strings.Lines(branch.Quote()) {
			out.WriteString(strings.Repeat("  ", min(branch.Depth, deepestIndent)) + line)
		}
	}
	return out.String()
}

func threadState(thread forum.Thread) string {
	if thread.Closed {
		return "closed"
	}
	return "open"
}

type forumMembersCmd struct{ forumReader }

func (*forumMembersCmd) Help() string { return example("farm forum members") }

func (cmd *forumMembersCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	return cmd.read(c, group, project, func(w *forum.Workspace, sync synced) error {
		members, err := w.Members()
		if err != nil {
			return err
		}
		rows := [][]string{{"NAME", "ROLE"}}
		for _, member := range members {
			rows = append(rows, []string{member.Name, strconv.Quote(member.Role)})
		}
		return showText(c, struct {
			Members []forum.Member `json:"members"`
			synced
		}{members, sync}, table(rows...))
	})
}

type forumRoomsCmd struct{ forumReader }

func (*forumRoomsCmd) Help() string { return example("farm forum rooms") }

func (cmd *forumRoomsCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	return cmd.read(c, group, project, func(w *forum.Workspace, sync synced) error {
		rooms, err := w.Rooms()
		if err != nil {
			return err
		}
		rows := [][]string{{"ROOM", "CREATED BY"}}
		for _, room := range rooms {
			rows = append(rows, []string{room.Name, room.CreatedBy})
		}
		return showText(c, struct {
			Rooms []forum.Room `json:"rooms"`
			synced
		}{rooms, sync}, table(rows...))
	})
}

type forumThreadsCmd struct {
	Room  string `placeholder:"ROOM" help:"Only this room."`
	Open  bool   `help:"Leave closed threads out."`
	Limit int    `default:"30" placeholder:"N" help:"List at most this many."`
	forumReader
}

func (*forumThreadsCmd) Help() string { return example("farm forum threads --room shop --open") }

func (cmd *forumThreadsCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	if cmd.Limit < 1 {
		return fault.New("--limit must be at least 1").WithHint("see `farm forum threads --help`")
	}
	return cmd.read(c, group, project, func(w *forum.Workspace, sync synced) error {
		all, err := w.Threads(cmd.Room)
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(thread forum.Thread) bool { return cmd.Open && thread.Closed })
		threads := all[:min(cmd.Limit, len(all))]
		rows := [][]string{{"THREAD", "ROOM", "KIND", "STATE", "MESSAGES", "BY", "TITLE"}}
		for _, t := range threads {
			rows = append(rows, []string{t.ID, t.Room, string(t.Kind), threadState(t), strconv.Itoa(t.Count), t.Author, strconv.Quote(t.Title)})
		}
		description, more := table(rows...), len(all)-len(threads)
		if more > 0 {
			description += fmt.Sprintf("and %d more: raise --limit\n", more)
		}
		return showText(c, struct {
			Threads []forum.Thread `json:"threads"`
			More    int            `json:"more"`
			synced
		}{threads, more, sync}, description)
	})
}

type forumWatchArg struct {
	Target string `arg:"" help:"Id of a thread, or name of a room."`
	forumReader
}

func (arg forumWatchArg) watch(c *console, group *forumCmd, project farm.Project, wanted bool, words string) error {
	return arg.read(c, group, project, func(w *forum.Workspace, sync synced) error {
		if err := w.Watch(arg.Target, wanted); err != nil {
			return err
		}
		return showText(c, struct {
			Target   string `json:"target"`
			Watching bool   `json:"watching"`
			synced
		}{arg.Target, wanted, sync}, words+" "+arg.Target+"\n")
	})
}

type forumWatchCmd struct{ forumWatchArg }

func (*forumWatchCmd) Help() string { return example("farm forum watch billing") }

func (cmd *forumWatchCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	return cmd.watch(c, group, project, true, "watching")
}

type forumUnwatchCmd struct{ forumWatchArg }

func (*forumUnwatchCmd) Help() string { return example("farm forum unwatch 3f9c0a7be1d24c5a8e60") }

func (cmd *forumUnwatchCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	return cmd.watch(c, group, project, false, "not watching")
}
