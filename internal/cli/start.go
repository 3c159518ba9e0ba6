package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"farm/farm"
	"farm/internal/demo"
)

type demoCmd struct {
	Keep bool `help:"Keep the scratch project."`
}

func (*demoCmd) Help() string { return example("farm demo") }

func (cmd *demoCmd) Run(c *console) error {
	fmt.Fprintln(os.Stderr, "farm:", demo.Story)
	stage, err := demo.SetUp()
	if err != nil {
		return err
	}
	defer stage.Close(cmd.Keep)
	run, err := stage.Dispatch()
	if err != nil {
		return err
	}
	err = c.see(context.Background(), run)
	if cmd.Keep {
		fmt.Fprintln(os.Stderr, "farm: the project is in", stage.Root)
	} else {
		fmt.Fprintln(os.Stderr, "farm: the scratch project is removed (--keep keeps it); for real work, start with `farm init`")
	}
	return err
}

type initCmd struct{}

func (*initCmd) Help() string { return example("farm init") }

func (*initCmd) Run(c *console, project farm.Project) error {
	setup, err := project.Init()
	if err != nil {
		return err
	}
	return show(c, setup, func(s farm.Setup) string {
		var rows [][]string
		for _, file := range s.Written {
			rows = append(rows, []string{"wrote", file})
		}
		for _, file := range s.Kept {
			rows = append(rows, []string{"kept", file})
		}
		return table(append(rows, []string{"next", s.Next})...)
	})
}

type preflightCmd struct{ farm.PreflightRequest }

func (*preflightCmd) Help() string { return example("farm preflight --as claude:opus-5.5 --deep") }

func (cmd *preflightCmd) Run(c *console, project farm.Project) error {
	c.json = c.json || !isTerminal(os.Stdout)
	found, err := project.Preflight(c.ctx, cmd.PreflightRequest)
	if err != nil {
		return err
	}
	if err := show(c, found, describePreflight); err != nil || found.OK {
		return err
	}
	return exitStatus(exitUsage)
}

func describePreflight(f farm.Preflight) string {
	rows := [][]string{{"host", f.Host.String()}, {"mux", f.Mux}}
	for _, rule := range f.Pairs {
		used := ""
		if f.Pair != nil && f.Pair.Orchestrator == rule.Orchestrator {
			used = "  ← used"
		}
		rows = append(rows, []string{"pair", fmt.Sprintf("%s = %s (%s)%s", rule.Orchestrator, strings.Join(rule.Workers, ", "), rule.Source, used)})
	}
	var missing []string
	for _, cli := range f.CLIs {
		state := cli.Note
		switch {
		case !cli.Found:
			missing = append(missing, cli.Name)
			continue
		case cli.Usable:
			state = "usable"
		case state == "":
			state = "works only in " + strings.Join(cli.Where, ", ")
		}
		rows = append(rows, []string{cli.Name, strings.TrimSpace(state + "  " + cli.Path + "  " + cli.Version)})
	}
	rows = append(rows, []string{"not found", strings.Join(missing, ", ")})
	for _, warning := range f.Warnings {
		rows = append(rows, []string{"warning", warning})
	}
	if f.Error != nil {
		rows = append(rows, []string{"problem", f.Message}, []string{"hint", f.Hint})
	}
	return table(rows...)
}
