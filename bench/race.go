package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// A rival is one command in a race.
type rival struct {
	name   string
	reset  string // a script that runs untimed before each sample, after the race's own
	argv   []string
	env    []string
	prints string // a pattern that its output must match, as exit 0 alone proves little
	check  string // a script that must succeed after each sample

	// A rival with a base is judged: its target is limit times the fastest of the base.
	base  []*rival
	limit float64

	times []time.Duration
}

// race times the rivals in turns, so that a busy spell of the machine hits all alike, and prints their table.
func (r *repo) race(title, reset string, rivals ...*rival) error {
	for round := range 1 + *samples {
		// The order rotates, so that none always runs in the wake of the same other.
		first := round % len(rivals)
		for _, v := range slices.Concat(rivals[first:], rivals[:first]) {
			took, err := v.sample(r, reset)
			if err != nil {
				return fmt.Errorf("%s, %s: %s: %w", title, r, v.name, err)
			}
			if round > 0 { // The first round warms the caches.
				v.times = append(v.times, took)
			}
		}
	}
	if r.files > 0 {
		title += ", " + r.String()
	}
	printHead(title, "command", "median", "range", "ratio", "target", "met")
	for _, v := range rivals {
		v.printRow()
	}
	return nil
}

func (v *rival) sample(r *repo, reset string) (time.Duration, error) {
	if err := r.sh(reset + "\n" + v.reset); err != nil {
		return 0, err
	}
	cmd := r.command(v.argv...)
	cmd.Env = append(cmd.Environ(), v.env...)
	start := time.Now()
	out, err := output(cmd)
	took := time.Since(start)
	if err != nil {
		return 0, err
	}
	if !regexp.MustCompile(v.prints).MatchString(out) {
		return 0, fmt.Errorf("its output does not match %q:\n%s", v.prints, out)
	}
	return took, r.sh(v.check)
}

func (v *rival) median() time.Duration {
	sorted := slices.Sorted(slices.Values(v.times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (v *rival) printRow() {
	var ratio, target, met string
	if len(v.base) > 0 {
		fastest := slices.MinFunc(v.base, func(a, b *rival) int { return cmp.Compare(a.median(), b.median()) })
		times := float64(v.median()) / float64(fastest.median())
		ratio, target, met = fmt.Sprintf("%.2f × %s", times, fastest.name), fmt.Sprintf("≤ %g ×", v.limit), yesNo(times <= v.limit)
	}
	printRow(v.name, millis(v.median()), millis(slices.Min(v.times))+" to "+millis(slices.Max(v.times)), ratio, target, met)
}
