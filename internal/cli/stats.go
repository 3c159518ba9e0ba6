package cli

import (
	"fmt"
	"strconv"
	"strings"

	"farm/farm"
)

type statsCmd struct{ farm.StatsRequest }

func (*statsCmd) Help() string { return example("farm stats --since 7d --by tag") }

func (cmd *statsCmd) Run(c *console, project farm.Project) error {
	stats, err := project.Stats(cmd.StatsRequest)
	if err != nil {
		return err
	}
	return show(c, stats, describeStats)
}

func describeStats(stats farm.Stats) string {
	if len(stats.Groups) == 0 {
		return "no run has ended\n"
	}
	percent := func(rate float64) string { return fmt.Sprintf("%.0f%%", 100*rate) }
	rows := [][]string{{strings.ToUpper(stats.By), "RUNS", "PASS", "FIRST TRY", "CORRECTIONS", "OUT OF BOUNDS", "TIME/PASS", "TOKENS/PASS", "COST/PASS"}}
	for _, f := range stats.Groups {
		time, tokens := "-", "-"
		if f.SecondsPerPass != nil {
			time = seconds(*f.SecondsPerPass)
		}
		if f.TokensPerPass != nil {
			tokens = fmt.Sprintf("%.0f", *f.TokensPerPass)
		}
		rows = append(rows, []string{
			f.Name, strconv.Itoa(f.Runs), percent(f.PassRate), percent(f.FirstTryRate), fmt.Sprintf("%.1f", f.Corrections),
			percent(f.OutOfBoundsRate), time, tokens, dollars(f.CostPerPassUSD),
		})
	}
	return table(rows...) + labelled("advice", stats.Advice)
}
