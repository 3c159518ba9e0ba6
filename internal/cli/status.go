package cli

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"farm/farm"
)

type statusCmd struct {
	farm.StatusRequest
	Watch bool `help:"Show the list again whenever it changes, until Ctrl-C."`
}

func (*statusCmd) Help() string {
	return example("farm status", "farm status --watch --grep needs_approval")
}

func (cmd *statusCmd) Run(c *console, project farm.Project) error {
	redraw := cmd.Watch && !c.json && isTerminal(os.Stdout)
	for last := "nothing yet"; ; time.Sleep(500 * time.Millisecond) {
		status, err := project.Status(cmd.StatusRequest)
		if err != nil {
			return err
		}
		var states strings.Builder
		for _, row := range status.Tasks {
			fmt.Fprintln(&states, row.Run, row.State, row.Liveness, row.Reason)
		}
		if redraw {
			fmt.Print(ansi.CursorHomePosition + ansi.EraseScreenBelow)
		}
		if redraw || states.String() != last {
			err = show(c, status, describeStatus)
		}
		if last = states.String(); err != nil || !cmd.Watch {
			return err
		}
	}
}

func describeStatus(status farm.Status) string {
	if len(status.Tasks) == 0 {
		return "no tasks\n"
	}
	rows := [][]string{{"TASK", "STATE", "LIVENESS", "ROUND", "WORKER", "PANE", "TIME", "COST", "LAST ACTIVITY", "NEXT"}}
	for _, row := range status.Tasks {
		rows = append(rows, []string{
			row.Task, string(row.State), string(row.Liveness), strconv.Itoa(row.Round), workerOf(row), cmp.Or(row.Pane, "-"), seconds(row.Seconds),
			dollars(row.CostUSD), time.Since(row.LastActivity).Round(time.Second).String() + " ago", row.Next,
		})
	}
	if status.More {
		return table(rows...) + "--all lists the older tasks too\n"
	}
	return table(rows...)
}

// workerOf also says where a task on a fleet is.
func workerOf(row farm.Row) string {
	if row.Machine == "" {
		return row.Worker
	}
	return row.Worker + " on " + row.Machine
}
