package main

import (
	"cmp"
	"fmt"
)

const (
	planTasks = 20
	planRepo  = 5_000

	// planSamples keeps the suite to minutes, as each peer's sample takes seconds.
	planSamples = 3
)

// planSuite times many tasks in parallel, from the start until all have landed.
func planSuite(l *lab) error {
	f, err := l.field("plan", planRepo, planTasks)
	if err != nil {
		return err
	}
	f.cold.name, f.cold.limit = "farm, cold pool", 1.0/2
	f.warm.name, f.warm.limit = "farm, warm pool", 1.0/3
	for _, v := range f.rivals() {
		v.maxSamples = cmp.Or(v.maxSamples, planSamples)
	}
	return f.race(fmt.Sprintf("Plan of %d tasks, %d at once", planTasks, atOnce), rewind, f.rivals()...)
}
