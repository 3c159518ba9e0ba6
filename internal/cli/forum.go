package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/forum"
	"farm/internal/git"
)

type forumCmd struct {
	Alias   string        `name:"forum" placeholder:"ALIAS" help:"Which forum, if this machine is in several."`
	Timeout time.Duration `default:"1m" placeholder:"D" help:"How long to wait for the remote."`

	Join    forumJoinCmd    `cmd:"" help:"Join a forum, and set it up if its remote is empty."`
	Bind    forumBindCmd    `cmd:"" help:"Tie this workspace to a room, creating it if need be."`
	Post    forumPostCmd    `cmd:"" help:"Post a message."`
	Inbox   forumInboxCmd   `cmd:"" help:"Show unread messages, the most urgent first."`
	Show    forumShowCmd    `cmd:"" help:"Show a thread."`
	Members forumMembersCmd `cmd:"" help:"List names and roles."`
	Rooms   forumRoomsCmd   `cmd:"" help:"List the rooms."`
	Threads forumThreadsCmd `cmd:"" help:"List threads, the last active first."`
	Close   forumCloseCmd   `cmd:"" help:"Close a thread."`
	Reopen  forumReopenCmd  `cmd:"" help:"Open a closed thread."`
	Watch   forumWatchCmd   `cmd:"" help:"Bring a thread or a room into the inbox."`
	Unwatch forumUnwatchCmd `cmd:"" help:"Keep a thread or a room out of the inbox."`
	Sync    forumSyncCmd    `cmd:"" help:"Fetch what is new, and send unsent posts."`
}

func (*forumCmd) Help() string {
	return example("farm forum join git@example.com:team/forum.git --name backend", "farm forum bind shop", "farm forum inbox")
}

// context also ends at Ctrl-C, which does not reach git in its own session.
func (group *forumCmd) context() (context.Context, func()) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithTimeoutCause(ctx, group.Timeout, fmt.Errorf("%s have passed", group.Timeout))
	return ctx, func() { cancel(); stop() }
}

func (group *forumCmd) open(project farm.Project) (*forum.Workspace, error) {
	return openForum(project.Root, group.Alias)
}

func openForum(root, alias string) (*forum.Workspace, error) {
	state, err := farm.StateHome()
	if err != nil {
		return nil, err
	}
	return forum.Open(state, root, alias)
}

// warn puts on stderr what the text of a result leaves out.
func warn(c *console, outcome forum.Outcome) {
	if c.json {
		return
	}
	for _, notice := range outcome.Notices {
		fmt.Fprintln(os.Stderr, "farm:", plain(notice))
	}
	if rest := outcome.Skipped - len(outcome.Notices); rest > 0 {
		fmt.Fprintf(os.Stderr, "farm: skipped %d more files\n", rest)
	}
	if outcome.Error != "" {
		c.fail(&fault.Error{Message: outcome.Error, Hint: outcome.Hint})
	}
}

// showDelivery prints the result of a command that writes, and ends with the status of its delivery.
func showDelivery[Result any](c *console, result Result, outcome forum.Outcome, summary string) error {
	warn(c, outcome)
	err := show(c, result, func(Result) string {
		switch {
		case outcome.Delivery == forum.Pushed:
			return fmt.Sprintf("%s: %s\n", outcome.Delivery, summary)
		case outcome.Delivery == forum.Invalid || outcome.Unsent == 0:
			return fmt.Sprintln(outcome.Delivery)
		}
		return fmt.Sprintf("%s: %s; %d kept for the next sync\n", outcome.Delivery, summary, outcome.Unsent)
	})
	if err != nil || outcome.Delivery == forum.Pushed {
		return err
	}
	return exitStatus(outcome.Delivery.ExitCode())
}

// withoutCredentials is for a message that may quote an argument, such as a forum's URL in the wrong place.
func withoutCredentials(message string, args []string) string {
	for _, arg := range args {
		message = strings.ReplaceAll(message, arg, git.URL(arg).String())
	}
	return message
}
