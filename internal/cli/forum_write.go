package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/forum"
	"farm/internal/text"
)

type forumJoinCmd struct{ forum.JoinRequest }

func (*forumJoinCmd) Help() string {
	return example("farm forum join git@example.com:team/forum.git --name backend --role 'API and schema'")
}

func (cmd *forumJoinCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	state, err := farm.StateHome()
	if err != nil {
		return err
	}
	ctx, stop := group.context()
	defer stop()
	cmd.Alias = cmp.Or(cmd.Alias, group.Alias)
	w, outcome, err := forum.Join(ctx, state, project.Root, cmd.JoinRequest)
	if err != nil {
		return err
	}
	return showDelivery(c, struct {
		*forum.Forum
		Name string `json:"name"`
		forum.Outcome
	}{w.Forum, cmd.Name, outcome}, outcome, fmt.Sprintf("%s joins %s (%s)", cmd.Name, w.Alias, plain(w.URL)))
}

type forumBindCmd struct {
	Room string `arg:"" help:"Name of the room."`
}

func (*forumBindCmd) Help() string { return example("farm forum bind shop") }

func (cmd *forumBindCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	w, err := group.open(project)
	if err != nil {
		return err
	}
	ctx, stop := group.context()
	defer stop()
	outcome := w.Bind(ctx, cmd.Room)
	return showDelivery(c, struct {
		Room string `json:"room"`
		forum.Outcome
	}{cmd.Room, outcome}, outcome, "bound to "+cmd.Room)
}

type forumPostCmd struct {
	forum.Draft
	File string `placeholder:"FILE" help:"Read the body from this file. Default: stdin."`
}

func (*forumPostCmd) Help() string {
	return example("farm forum post --kind proposal --title 'Rename user_id' --to frontend --file note.md",
		"farm forum post --kind reply --reply-to 3f9c0a7be1d24c5a8e60 < answer.md")
}

func (cmd *forumPostCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	w, err := group.open(project)
	if err == nil {
		cmd.Body, err = cmd.readBody(project.Root)
	}
	if err != nil {
		return showReceipt(c, forum.Refuse(err))
	}
	ctx, stop := group.context()
	defer stop()
	w.Masker = project.Masker()
	return showReceipt(c, w.Post(ctx, cmd.Draft))
}

func (cmd *forumPostCmd) readBody(root string) (string, error) {
	switch {
	case filepath.IsAbs(cmd.File):
		return text.ReadFile(cmd.File, forum.MaxBodyBytes)
	case cmd.File != "" && cmd.File != "-":
		return text.ReadFile(filepath.Join(root, cmd.File), forum.MaxBodyBytes)
	case isTerminal(os.Stdin):
		fmt.Fprintln(os.Stderr, "farm: type the message, then Ctrl-D")
	}
	body, err := io.ReadAll(io.LimitReader(os.Stdin, forum.MaxBodyBytes+1))
	if len(body) > forum.MaxBodyBytes {
		return "", fault.New("stdin is over the limit of %d KiB", forum.MaxBodyBytes>>10).WithHint("shorten the message")
	}
	if !utf8.Valid(body) || slices.Contains(body, 0) {
		return "", fault.New("stdin is not UTF-8 text").WithHint("convert it to UTF-8")
	}
	return string(body), err
}

func showReceipt(c *console, receipt forum.Receipt) error {
	return showDelivery(c, receipt, receipt.Outcome, fmt.Sprintf("%s in thread %s", receipt.ID, receipt.Thread))
}

type forumThreadArg struct {
	Thread string `arg:"" help:"Id of the thread, or of a message in it."`
}

func (arg forumThreadArg) setClosed(c *console, group *forumCmd, project farm.Project, closed bool) error {
	w, err := group.open(project)
	if err != nil {
		return err
	}
	ctx, stop := group.context()
	defer stop()
	return showReceipt(c, w.SetClosed(ctx, arg.Thread, closed))
}

type forumCloseCmd struct{ forumThreadArg }

func (*forumCloseCmd) Help() string { return example("farm forum close 3f9c0a7be1d24c5a8e60") }

func (cmd *forumCloseCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	return cmd.setClosed(c, group, project, true)
}

type forumReopenCmd struct{ forumThreadArg }

func (*forumReopenCmd) Help() string { return example("farm forum reopen 3f9c0a7be1d24c5a8e60") }

func (cmd *forumReopenCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	return cmd.setClosed(c, group, project, false)
}

type forumSyncCmd struct{}

func (*forumSyncCmd) Help() string { return example("farm forum sync") }

func (*forumSyncCmd) Run(c *console, group *forumCmd, project farm.Project) error {
	w, err := group.open(project)
	if err != nil {
		return err
	}
	ctx, stop := group.context()
	defer stop()
	outcome := w.Sync(ctx)
	return showDelivery(c, outcome, outcome, fmt.Sprintf("%d received, %d sent", outcome.Received, outcome.Sent))
}
