package farm

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"farm/internal/journal"
	"farm/internal/text"
)

// Row is one task in a listing.
type Row struct {
	Task         string    `json:"task"`
	Run          string    `json:"run"`
	State        Outcome   `json:"state"`
	Reason       string    `json:"reason"`
	Liveness     Liveness  `json:"liveness"`
	Round        int       `json:"round"`
	Worker       string    `json:"worker"`
	Machine      string    `json:"machine,omitempty"`
	Mux          string    `json:"mux"`
	Pane         string    `json:"pane"`
	Seconds      float64   `json:"seconds"`
	CostUSD      *float64  `json:"cost_usd"`
	LastActivity time.Time `json:"last_activity"`
	// Unlanded says that work which has passed waits for `farm land`.
	Unlanded bool   `json:"unlanded,omitempty"`
	Next     string `json:"next"`
}

// States that a row has beside the outcomes.
const (
	refusedState Outcome = "refused" // the dispatch exited 2 after its baseline
	undoneState  Outcome = "undone"  // all its changes were taken back
)

// Row is the run in a listing.
func (r *Run) Row() Row {
	v, err := r.standing()
	if err != nil {
		v = r.newVerdict(refusedState, err.Error())
		v.Next = r.command("dispatch")
	}
	row := Row{
		Task: r.Task, Run: r.ID, State: v.Outcome, Reason: text.Line(v.Reason, 200), Liveness: r.liveness(), Round: r.round, Worker: v.Worker, Machine: v.Machine, Mux: v.Mux, Pane: v.Pane,
		Seconds: v.Seconds, LastActivity: r.Updated, Next: v.Next, Unlanded: r.ready != nil && r.unlanded(),
	}
	if r.settled() && len(r.undos) > 0 && r.left.Tree == r.base.Tree {
		row.State, row.Next = undoneState, ""
	}
	if v.Usage != nil {
		row.CostUSD = v.Usage.CostUSD
	}
	if info, err := os.Stat(r.LogFile()); err == nil && info.ModTime().After(row.LastActivity) {
		row.LastActivity = info.ModTime()
	}
	return row
}

// A listing does not open every journal. The folder open/ names the tasks whose
// run has not ended, and each run that ends adds its row to one file.
func (p Project) endedFile() string { return p.record("ended.jsonl") }

// index moves a run that has come to an answer from the open tasks to the ended ones.
func (r *Run) index() error {
	if r.handedOver() {
		return nil
	}
	if err := journal.Append(r.project.endedFile(), r.summary()); err != nil {
		return err
	}
	return os.RemoveAll(r.project.record("open", r.Task))
}

// StatusRequest asks how tasks stand.
type StatusRequest struct {
	Task string `arg:"" predictor:"task" optional:"" help:"Only this task."`
	All  bool   `help:"List every task, not only the open ones and the last 30 that ended."`
	Grep string `placeholder:"RE" help:"Only tasks whose row, or while they run whose screen or latest output, matches."`
}

// Status is a row for each task: the open ones first, then the ended ones from the newest.
type Status struct {
	Tasks []Row `json:"tasks"`
	// More says that older tasks were left out.
	More bool `json:"more"`
}

const recentRows = 30

// Status lists the project's tasks.
func (p Project) Status(q StatusRequest) (Status, error) {
	pattern, err := compilePattern(q.Grep)
	if err != nil {
		return Status{}, err
	}
	var open []*Run
	var unreadable []Row
	if q.Task == "" {
		open, unreadable, err = p.openRuns()
	} else {
		open = make([]*Run, 1)
		open[0], err = p.Latest(q.Task)
	}
	if err != nil {
		return Status{}, err
	}
	status, listed := Status{Tasks: []Row{}}, map[string]bool{}
	add := func(row Row, r *Run) {
		if listed[row.Task] = true; q.Grep == "" || row.matches(pattern, r) {
			status.Tasks = append(status.Tasks, row)
		}
	}
	for _, r := range open {
		add(r.Row(), r)
	}
	for _, row := range unreadable {
		add(row, nil)
	}
	if q.Task != "" {
		return status, nil
	}
	limit := len(status.Tasks) + recentRows
	for row, err := range journal.Backward[Row](p.endedFile()) {
		if err != nil {
			return status, err
		} else if listed[row.Task] {
			continue
		}
		if status.More = !q.All && len(status.Tasks) == limit; status.More {
			break
		}
		if row.Liveness == Ambiguous { // Its agent may have ended since.
			if r, err := p.Latest(row.Task); err == nil {
				row = r.Row()
			}
		}
		add(row, nil)
	}
	return status, nil
}

func (row Row) matches(pattern *regexp.Regexp, open *Run) bool {
	if pattern.MatchString(strings.Join([]string{row.Task, string(row.State), string(row.Liveness), row.Worker, row.Machine, row.Reason}, "\n")) {
		return true
	}
	if open == nil {
		return false
	}
	peek, err := open.Peek(ScreenRows)
	return err == nil && pattern.MatchString(peek.Text)
}

// openRuns returns the runs that have not ended, from the newest, and a row for each that cannot be read.
func (p Project) openRuns() (runs []*Run, unreadable []Row, err error) {
	entries, err := os.ReadDir(p.record("open"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	runs = make([]*Run, len(entries))
	errs := make([]error, len(entries))
	var reading sync.WaitGroup
	for i, entry := range entries {
		reading.Go(func() { runs[i], errs[i] = p.Latest(entry.Name()) })
	}
	reading.Wait()
	for i, err := range errs {
		if err != nil {
			runs[i] = nil
			unreadable = append(unreadable, Row{Task: entries[i].Name(), State: Interrupted, Liveness: Unreadable, Reason: err.Error()})
		}
	}
	runs = slices.DeleteFunc(runs, func(r *Run) bool { return r == nil })
	slices.SortFunc(runs, func(a, b *Run) int { return b.Began.Compare(a.Began) })
	return runs, unreadable, nil
}

// TaskNames lists the tasks that have a run or a brief.
func (p Project) TaskNames() (names []string) {
	runs, _ := os.ReadDir(p.record("tasks")) // Either folder may be missing.
	briefs, _ := os.ReadDir(filepath.Join(p.Root, ownFolder))
	for _, entry := range slices.Concat(runs, briefs) {
		if name := strings.TrimSuffix(entry.Name(), "-brief.md"); SafeName(name) == name {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
