package farm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Changes is what has happened since the last report of Watch.
type Changes struct {
	// Records says that a run, or one of the other folders, may stand differently.
	Records bool `json:"records"`
	// Logs has the ids of the runs whose log has grown.
	Logs map[string]bool `json:"logs"`
}

// gatherFor makes one report of a burst of writes.
const gatherFor = 25 * time.Millisecond

// Watch reports changes to the project's records and to some other folders, until
// ctx ends or report fails. The first report says that the watch has begun.
func (p Project) Watch(ctx context.Context, others func() []string, report func(Changes) error) error {
	files, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch farm's records: %w", err)
	}
	defer files.Close()
	w := &watcher{project: p, files: files, awaited: map[string]bool{}, gone: make(chan string)}
	defer w.waiting.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for changes := (Changes{Records: true}); ctx.Err() == nil; changes = w.gather(ctx) {
		for again := changes.Records; again; {
			folders := others()
			if err := w.aim(ctx, folders); err != nil {
				return fmt.Errorf("watch farm's records: %w", err)
			}
			again = !slices.Equal(folders, others()) // One may have been made before its parent was watched.
		}
		if err := report(changes); err != nil {
			return err
		}
	}
	return nil
}

type watcher struct {
	project Project
	files   *fsnotify.Watcher
	// awaited has the tasks whose supervisor's end will be sent to gone. One that is killed writes no file.
	awaited map[string]bool
	gone    chan string
	waiting sync.WaitGroup
}

// aim watches the folders in which something can happen now, and no others.
func (w *watcher) aim(ctx context.Context, others []string) error {
	p, wanted := w.project, map[string]bool{}
	var failure error
	watch := func(dirs ...string) {
		for _, dir := range dirs {
			watched, err := w.watchNearest(dir)
			wanted[watched], failure = true, errors.Join(failure, err)
		}
	}
	watch(others...)
	watch(p.records, p.record("open"))
	open, _ := os.ReadDir(p.record("open")) // It is watched for, if it is missing.
	for _, entry := range open {
		if id := p.latestID(entry.Name()); id != "" {
			watch(p.record("runs", id))
		}
		w.await(ctx, entry.Name())
	}
	for _, dir := range w.files.WatchList() {
		if !wanted[dir] {
			_ = w.files.Remove(dir) // It may have been deleted.
		}
	}
	return failure
}

// watchNearest watches dir or, until that is made, the nearest folder above it.
func (w *watcher) watchNearest(dir string) (watched string, err error) {
	if err = w.files.Add(dir); !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}
	if watched, err = w.watchNearest(filepath.Dir(dir)); err == nil && w.files.Add(dir) == nil {
		return dir, nil // It was made just before the watch above it began.
	}
	return watched, err
}

func (w *watcher) await(ctx context.Context, task string) {
	if w.awaited[task] {
		return
	}
	r, err := w.project.Latest(task)
	if err != nil || !r.live {
		return
	}
	w.awaited[task] = true
	w.waiting.Go(func() {
		_, _ = r.Wait(ctx, Patient) // Whoever gets the report reads the outcome.
		select {
		case w.gone <- task:
		case <-ctx.Done():
		}
	})
}

func (w *watcher) gather(ctx context.Context) Changes {
	changes := Changes{Logs: map[string]bool{}}
	var enough <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return changes
		case <-enough:
			return changes
		case task := <-w.gone:
			delete(w.awaited, task)
			changes.Records = true
		case <-w.files.Errors: // Events were lost.
			changes.Records = true
		case event := <-w.files.Events:
			if run := (Run{dir: filepath.Dir(event.Name)}); event.Name == run.LogFile() {
				changes.Logs[filepath.Base(run.dir)] = true
			} else {
				changes.Records = true
			}
		}
		if enough == nil {
			enough = time.After(gatherFor)
		}
	}
}
