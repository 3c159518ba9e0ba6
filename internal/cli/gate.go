package cli

import "farm/farm"

type gateCmd struct {
	Task string `arg:"" help:"Name of the task."`
	waiting
}

func (*gateCmd) Help() string { return example("farm gate fix-parser") }

func (cmd *gateCmd) Run(c *console, project farm.Project) error {
	ctx, cancel := cmd.context()
	defer cancel()
	run, err := project.Recheck(cmd.Task)
	if err != nil {
		return err
	}
	return c.see(ctx, run)
}
