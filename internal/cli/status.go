package cli

import (
	"cmp"
	"strconv"
	"time"

	"farm/farm"
)

type statusCmd struct{ farm.StatusRequest }

func (*statusCmd) Help() string { return example("farm status") }

func (cmd *statusCmd) Run(c *console, project farm.Project) error {
	status, err := project.Status(cmd.StatusRequest)
	if err != nil {
		return err
	}
	return show(c, status, describeStatus)
}

func describeStatus(status farm.Status) string {
	if len(status.Tasks) == 0 {
		return "no tasks\n"
	}
	rows := [][]string{{"TASK", "STATE", "ROUND", "WORKER", "PANE", "TIME", "COST", "LAST ACTIVITY", "NEXT"}}
	for _, row := range status.Tasks {
		rows = append(rows, []string{
			row.Task, string(row.State), strconv.Itoa(row.Round), row.Worker, cmp.Or(row.Pane, "-"), seconds(row.Seconds),
			dollars(row.CostUSD), time.Since(row.LastActivity).Round(time.Second).String() + " ago", row.Next,
		})
	}
	if status.More {
		return table(rows...) + "--all lists the older tasks too\n"
	}
	return table(rows...)
}
