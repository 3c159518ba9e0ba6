package web

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"farm/farm"
	"farm/internal/fault"
	"farm/internal/forum"
	"farm/internal/text"
)

// forumPage is this machine's copy of a forum, as of its last sync.
type forumPage struct {
	Forums  []string           `json:"forums"`
	Alias   string             `json:"alias"`
	Rooms   []forum.Room       `json:"rooms"`
	Threads part[forum.Thread] `json:"threads"`
	// Thread is the one that was asked for, or else the last active.
	Thread   *forum.Thread       `json:"thread"`
	Messages part[forum.Message] `json:"messages"`
}

func (s *Server) forum(q query) (forumPage, error) {
	page := forumPage{Forums: []string{}}
	mostThreads, badThreads := q.number("threads", 50)
	mostMessages, badMessages := q.number("messages", 50)
	state, err := farm.StateHome()
	if err := cmp.Or(badThreads, badMessages, err); err != nil {
		return page, err
	}
	forums, err := forum.List(state)
	if err != nil || len(forums) == 0 {
		return page, err
	}
	for _, f := range forums {
		page.Forums = append(page.Forums, f.Alias)
	}
	page.Alias = cmp.Or(q.Get("forum"), page.Forums[0])
	chosen := slices.Index(page.Forums, page.Alias)
	if chosen < 0 {
		return page, fault.New("this machine is in no forum %q", text.Clip(page.Alias, 100)).WithHint("choose from %s", text.List(page.Forums, 20))
	}
	f := forums[chosen]
	if page.Rooms, err = f.Rooms(); err != nil {
		return page, err
	}
	threads, err := f.Threads(q.Get("room"))
	if page.Threads = firstOf(threads, mostThreads); err != nil || len(threads) == 0 {
		return page, err
	}
	conversation, err := f.Conversation(cmp.Or(q.Get("thread"), threads[0].ID))
	page.Thread, page.Messages = &conversation.Thread, lastOf(conversation.Messages, mostMessages)
	return page, err
}

// forumFolders lists those in which a post or a sync on this machine leaves a trace.
func forumFolders() []string {
	state, _ := farm.StateHome() // The project could not have been opened without it.
	top := filepath.Join(state, "forums")
	folders := []string{top}
	for _, pattern := range []string{"*", "*/index", "*/outbox"} {
		found, _ := fs.Glob(os.DirFS(top), pattern) // The pattern is valid.
		for _, name := range found {
			folders = append(folders, filepath.Join(top, name))
		}
	}
	return folders
}
