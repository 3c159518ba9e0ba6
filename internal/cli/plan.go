package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"farm/farm"
	"farm/internal/plan"
	"farm/internal/text"
)

type runCmd struct {
	plan.Request
	waiting
	DryRun bool `help:"Show order, workers and overlaps. Start and write nothing."`
	All    bool `help:"Show every task's verdict."`
}

func (*runCmd) Help() string {
	return "The same command goes on with a plan that was stopped. --budget is for the whole plan.\n\n" +
		example("farm run logger.toml -j 8", "farm run fix-parser fix-docs", "farm run logger.toml --fleet -j 100")
}

func (cmd *runCmd) Run(c *console, project farm.Project) error {
	ctx, cancel := cmd.context(c)
	defer cancel()
	loaded, err := plan.Load(project, cmd.Request)
	if err != nil {
		return err
	}
	if cmd.DryRun {
		return show(c, loaded.Preview(), describePlanPreview)
	}
	run, err := loaded.Start(project, cmd.Request)
	if err != nil {
		return err
	}
	c.all = cmd.All
	return c.see(ctx, run)
}

func describePlanPreview(p plan.Preview) string {
	rows := [][]string{{"STAGE", "TASK", "WORKER", "NEEDS", "OVERLAPS", "ACCEPT"}}
	for _, task := range p.Tasks {
		if _, why, auto := strings.Cut(task.Choice, " (auto: "); auto {
			task.Worker += " (auto: " + why[:strings.LastIndex(why, ", by ")]
		}
		if task.Approve {
			task.Needs = append([]string{"approval"}, task.Needs...)
		}
		rows = append(rows, []string{
			strconv.Itoa(task.Stage), task.Task, task.Worker, cmp.Or(text.List(task.Needs, 3), "-"), cmp.Or(text.List(task.Overlaps, 3), "-"), text.Line(task.Accept, 60),
		})
	}
	return table(rows...) + fmt.Sprintf("%s: %s, %d at once; integration gate: %s\n",
		p.Plan, count(len(p.Tasks), "task"), p.Parallel, cmp.Or(plain(p.Accept), "the tasks' own commands"))
}

func describeCounts(counts map[farm.Outcome]int) string {
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
	}
	return strings.Join(parts, ", ")
}

// planTable is the live table of a plan on a terminal.
func planTable(runDir string) func() string {
	return func() string {
		counts, running := plan.Progress(runDir)
		var rows [][]string
		for _, row := range running {
			rows = append(rows, []string{"  " + row.Task, workerOf(row), seconds(row.Seconds), dollars(row.CostUSD), row.Reason})
		}
		return table(rows...) + "  " + describeCounts(counts)
	}
}

func describePlan(r plan.Result) string {
	head := fmt.Sprintf("%s: %s (%s; %s%s)\n", r.Plan, paint(r.Outcome), describeCounts(r.Counts), seconds(r.Seconds), describeUsage(r.Usage))
	var rows, tasks [][]string
	add := func(label, value string) {
		if value != "" {
			rows = append(rows, []string{label, value})
		}
	}
	add("reason", r.Reason)
	if r.Landed {
		add("landed", r.Diffstat)
	} else {
		add("not landed", r.Diffstat)
	}
	for _, note := range r.Notes {
		add("note", note)
	}
	add("next", r.Next)
	for _, task := range r.Tasks {
		tasks = append(tasks, []string{"  " + task.Task, string(task.Outcome), task.Reason})
	}
	if r.Gate.Output != "" {
		head += indented(r.Gate.Output)
	}
	return head + table(tasks...) + table(rows...)
}

type approveCmd struct {
	Task string `arg:"" predictor:"task" optional:"" help:"Name of the task. Without it, list those that wait."`
	No   bool   `help:"Decline: the task, and all that needs it, is skipped."`
}

func (*approveCmd) Help() string { return example("farm approve", "farm approve drop-tables --no") }

func (cmd *approveCmd) Run(c *console, project farm.Project) error {
	if cmd.Task != "" {
		answer, err := plan.Approve(project, cmd.Task, !cmd.No)
		if err != nil {
			return err
		}
		return show(c, answer, func(a plan.Approval) string { return fmt.Sprintf("%s goes on\nnext: %s\n", a.Plan, a.Next) })
	}
	held, err := plan.Waiting(project)
	if err != nil {
		return err
	}
	return show(c, map[string][]plan.Held{"tasks": held}, func(map[string][]plan.Held) string {
		var rows [][]string
		for _, task := range held {
			rows = append(rows, []string{task.Task, task.Plan, task.Goal})
		}
		return cmp.Or(table(rows...), "no task waits for approval\n")
	})
}

type landCmd struct {
	farm.LandRequest
	waiting
}

func (*landCmd) Help() string {
	return example("farm land", "farm land logger.toml --branch farm/logger")
}

func (cmd *landCmd) Run(c *console, project farm.Project) error {
	ctx, cancel := cmd.context(c)
	defer cancel()
	if cmd.Name = plan.NameOf(cmd.Name); cmd.Branch != "" {
		branch, err := project.ExportBranch(cmd.LandRequest)
		if err != nil {
			return err
		}
		return show(c, branch, func(b farm.Branch) string {
			return fmt.Sprintf("%s has %s\n", plain(b.Branch), count(b.Commits, "new commit"))
		})
	}
	run, err := project.Land(cmd.LandRequest)
	if err != nil {
		return err
	}
	return c.see(ctx, run)
}

type cleanCmd struct{ farm.CleanRequest }

func (*cleanCmd) Help() string { return example("farm clean --dry-run") }

func (cmd *cleanCmd) Run(c *console, project farm.Project) error {
	if cmd.All && !cmd.DryRun && cmd.Confirm == "" && isTerminal(os.Stdin) {
		preview, err := project.Clean(farm.CleanRequest{All: true, DryRun: true})
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "%sNothing can be undone or landed afterwards. Type %q to go on: ", describeCleaning(preview), filepath.Base(project.Root))
		typed, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a wrong one.
		cmd.Confirm = strings.TrimSpace(typed)
	}
	done, err := project.Clean(cmd.CleanRequest)
	if err != nil {
		return err
	}
	return show(c, done, describeCleaning)
}

func describeCleaning(done farm.Cleaning) string {
	verb := "removed"
	if done.DryRun {
		verb = "would remove"
	}
	rows := [][]string{{verb, count(done.Worktrees, "worktree") + " and " + count(done.Runs, "run")}}
	if len(done.Unlanded) > 0 {
		rows = append(rows, []string{"has not landed", text.List(done.Unlanded, 20)})
	}
	return table(rows...)
}
