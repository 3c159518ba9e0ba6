package farm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"farm/internal/journal"
	"farm/internal/text"
)

// Peek is a look at a run.
type Peek struct {
	Task string `json:"task"`
	// Machine is set for a task on a fleet.
	Machine string `json:"machine,omitempty"`
	// Source is "screen" or "log".
	Source string `json:"source"`
	Text   string `json:"text"`

	logEnd int64
}

// ScreenRows is as far back as a screen goes. For more, Peek turns to the log.
const ScreenRows = 40

// peekLineBytes keeps a look cheap, whatever the worker printed.
const peekLineBytes = 1 << 10

// Peek returns the last lines of a worker's screen or, where it draws none, of the log.
func (r *Run) Peek(lines int) (Peek, error) {
	peek := Peek{Task: r.Task, Machine: r.pulse.Machine, Source: "log"}
	var err error
	if peek.Text, peek.logEnd, err = journal.Tail(r.LogFile(), lines); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return peek, err
	}
	if r.live {
		// A supervisor that has just ended has left its log.
		if answer, _ := r.ask(request{Op: opScreen}); answer.Text != "" && (answer.Agent || lines <= ScreenRows) {
			peek.Source, peek.Text = "screen", answer.Text
		}
	}
	var rows []string
	for row := range strings.Lines(peek.Text) {
		rows = append(rows, text.Clip(strings.TrimSuffix(row, "\n"), peekLineBytes)+"\n")
	}
	peek.Text = strings.Join(rows[max(len(rows)-lines, 0):], "")
	return peek, nil
}

// showScreen is the supervisor's side of Peek.
func (s *supervisor) showScreen() reply {
	s.mu.Lock()
	agent := s.agent
	s.mu.Unlock()
	if s.watching.Load() && !s.drawing.Load() && agent != nil {
		return reply{Text: s.masker.Clean(strings.TrimRight(agent.Screen(), " \n")), Agent: true}
	}
	screen, running := s.terminal.Screen()
	if !running {
		return reply{}
	}
	return reply{Text: s.masker.Clean(screen), Agent: s.drawing.Load()}
}

const followEvery = 100 * time.Millisecond

// FollowLog hands on each addition to the log after a peek, until the run or ctx
// ends or more returns false. It calls more with "" when there is nothing new.
func (r *Run) FollowLog(ctx context.Context, after Peek, more func(lines string) bool) error {
	for offset := after.logEnd; ; {
		live := r.Live()
		added, end, err := readFrom(r.LogFile(), offset)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if offset = end; !more(added) || !live && added == "" {
			return nil
		}
		if added == "" {
			select {
			case <-ctx.Done():
			case <-time.After(followEvery):
			}
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // That is how a follower leaves.
		}
	}
}

// readFrom returns a piece of a log in whole lines, and where it ends.
func readFrom(path string, offset int64) (string, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", offset, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	offset = min(offset, size) // The log's middle may have been cut.
	data, readErr := io.ReadAll(io.NewSectionReader(file, offset, 1<<20))
	lines := string(data[:bytes.LastIndexByte(data, '\n')+1])
	return lines, offset + int64(len(lines)), cmp.Or(err, readErr)
}
