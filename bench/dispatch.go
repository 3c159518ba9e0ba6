package main

const firstDispatch, laterDispatch = "farm, first dispatch", "farm, later dispatch"

// dispatchSuite times one whole task with a worker that is done at once.
func dispatchSuite(l *lab) error {
	small, err := l.field("dispatch", smallRepo, 1)
	if err != nil {
		return err
	}
	small.cold.name, small.cold.limit = firstDispatch, 0.5
	small.warm.name, small.warm.limit = laterDispatch, 0.5
	if err := small.race("Dispatch", rewind, small.rivals()...); err != nil {
		return err
	}

	large, err := l.repo(largeRepo)
	if err != nil {
		return err
	}
	floor := &rival{name: "git status", argv: []string{"git", "status", "--porcelain"}, prints: "^$"}
	first, later := farmDispatches(l, floor, 6)
	return large.race("Dispatch", restore, floor, first, later)
}

// farmDispatches are a project's very first dispatch, which finds no state, and one that follows others.
func farmDispatches(l *lab, base *rival, limit float64) (first, later *rival) {
	dispatch := func(name string) *rival {
		return &rival{name: name, argv: dispatchArgv("stub"), prints: "passed", check: accept, base: []*rival{base}, limit: limit}
	}
	first, later = dispatch(firstDispatch), dispatch(laterDispatch)
	first.env = []string{"XDG_STATE_HOME=" + l.path("home", "empty-state")}
	first.reset = `rm -rf "$HOME/empty-state"; git clean -fdxq .farm`
	return first, later
}

func dispatchArgv(worker string) []string {
	// The rivals share a .farm folder but not their state, so each finds a brief that it did not write.
	return []string{"farm", "dispatch", "task", "--force", "--worker", worker, "--goal", goal, "--allow", "src/**", "--accept", accept}
}
