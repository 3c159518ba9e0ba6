package farm

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"time"

	"golang.org/x/sync/errgroup"

	"farm/internal/journal"
	"farm/internal/text"
)

// Row is one task in a listing.
type Row struct {
	Task         string    `json:"task"`
	Run          string    `json:"run"`
	State        Outcome   `json:"state"`
	Reason       string    `json:"reason"`
	Round        int       `json:"round"`
	Worker       string    `json:"worker"`
	Mux          string    `json:"mux"`
	Pane         string    `json:"pane"`
	Seconds      float64   `json:"seconds"`
	CostUSD      *float64  `json:"cost_usd"`
	LastActivity time.Time `json:"last_activity"`
	Next         string    `json:"next"`
}

// refusedState stands in a row for a dispatch that exited 2 after its baseline.
const refusedState Outcome = "refused"

func (r *Run) row() Row {
	v, err := r.Verdict()
	if err != nil {
		v = r.newVerdict(refusedState, err.Error())
		v.Next = r.command("dispatch")
	}
	row := Row{
		Task: r.Task, Run: r.ID, State: v.Outcome, Reason: text.Line(v.Reason, 200), Round: r.round, Worker: v.Worker, Mux: v.Mux, Pane: v.Pane,
		Seconds: v.Seconds, LastActivity: r.Updated, Next: v.Next,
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
	if err := journal.Append(r.project.endedFile(), r.row()); err != nil {
		return err
	}
	return os.RemoveAll(r.project.record("open", r.Task))
}

// StatusRequest asks how tasks stand.
type StatusRequest struct {
	Task string `arg:"" optional:"" help:"Only this task."`
	All  bool   `help:"List every task, not only the open ones and the last 30 that ended."`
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
	if q.Task != "" {
		r, err := p.Latest(q.Task)
		if err != nil {
			return Status{}, err
		}
		return Status{Tasks: []Row{r.row()}}, nil
	}
	open, err := p.openRuns()
	if err != nil {
		return Status{}, err
	}
	status, listed := Status{Tasks: []Row{}}, map[string]bool{}
	for _, r := range open {
		status.Tasks, listed[r.Task] = append(status.Tasks, r.row()), true
	}
	ended, err := os.ReadFile(p.endedFile())
	if errors.Is(err, fs.ErrNotExist) {
		return status, nil
	}
	for len(ended) > 0 && !status.More {
		start := bytes.LastIndexByte(ended, '\n')
		var row Row
		if json.Unmarshal(ended[start+1:], &row) == nil && !listed[row.Task] {
			if status.More = !q.All && len(listed) == len(open)+recentRows; !status.More {
				status.Tasks, listed[row.Task] = append(status.Tasks, row), true
			}
		}
		ended = ended[:max(start, 0)]
	}
	return status, err
}

// openRuns returns the runs that have not ended, from the newest.
func (p Project) openRuns() ([]*Run, error) {
	entries, err := os.ReadDir(p.record("open"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	runs := make([]*Run, len(entries))
	var reading errgroup.Group
	reading.SetLimit(runtime.GOMAXPROCS(0))
	for i, entry := range entries {
		reading.Go(func() (err error) { runs[i], err = p.Latest(entry.Name()); return err })
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(runs, func(a, b *Run) int { return b.Began.Compare(a.Began) })
	return runs, nil
}
