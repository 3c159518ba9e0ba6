package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"regexp"
	"slices"
	"time"
)

// runLimit ends a command that hangs.
const runLimit = 10 * time.Minute

const maxRetries = 3

// A rival is one command in a race.
type rival struct {
	name   string
	reset  string // a script that runs untimed before each sample, after the race's own
	argv   []string
	env    []string
	prints string // a pattern that its output must match, as exit 0 alone proves little
	check  string // a script that must succeed after each sample

	cleanup    string // a script that runs untimed after the command, even if that failed
	maxSamples int    // if set, a bound on -samples, for a slow command
	optional   bool   // its failure is a row in the table, and the race goes on

	// A rival with a base is judged: its target is limit times the fastest of the base.
	base  []*rival
	limit float64

	times   []time.Duration
	retries int
	failure error
}

// race times the rivals in turns, so that a busy spell of the machine hits all alike, and prints their table.
func (r *repo) race(title, reset string, rivals ...*rival) error {
	return r.raceFor(*samples, title, reset, rivals...)
}

func (r *repo) raceFor(samples int, title, reset string, rivals ...*rival) error {
	for round := range 1 + samples {
		// The order rotates, so that none always runs in the wake of the same other.
		first := round % len(rivals)
		for _, v := range slices.Concat(rivals[first:], rivals[:first]) {
			if v.failure != nil || v.sitsOut(round) {
				continue
			}
			took, err := v.sample(r, reset)
			for err != nil && v.mayRetry() {
				log.Printf("%s, %s: trying %s again: %v", title, r, v.name, err)
				v.retries++
				took, err = v.sample(r, reset)
			}
			if err != nil {
				v.failure = fmt.Errorf("%s, %s: %s: %w", title, r, v.name, err)
				if !v.optional {
					return v.failure
				}
				log.Print(v.failure)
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

// sitsOut spares a slow rival the late rounds, and a slow peer the warm-up too, as it keeps nothing between samples.
func (v *rival) sitsOut(round int) bool {
	return v.maxSamples > 0 && (round > v.maxSamples || round == 0 && v.optional)
}

// mayRetry keeps a peer that fails now and then in the race, as its absence
// would flatter farm. One that can afford only one sample cannot afford more.
func (v *rival) mayRetry() bool { return v.optional && v.retries < maxRetries && v.maxSamples != 1 }

func (v *rival) sample(r *repo, reset string) (time.Duration, error) {
	if err := r.sh(reset + "\n" + v.reset); err != nil {
		return 0, err
	}
	out, took, err := v.run(r)
	if err != nil {
		return 0, err
	}
	if !regexp.MustCompile(v.prints).MatchString(out) {
		return 0, fmt.Errorf("its output does not match %q:\n%s", v.prints, out)
	}
	if err := r.sh(v.check); err != nil {
		return 0, fmt.Errorf("%w\nafter it printed:\n%s", err, out)
	}
	return took, nil
}

func (v *rival) run(r *repo) (out string, took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), runLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, v.argv[0], v.argv[1:]...)
	cmd.Dir, cmd.WaitDelay = r.dir, 5*time.Second // What it left behind may hold the output open.
	cmd.Env = append(cmd.Environ(), v.env...)
	start := time.Now()
	out, err = output(cmd)
	took = time.Since(start)
	if v.cleanup != "" {
		err = errors.Join(err, r.sh(v.cleanup))
	}
	return out, took, err
}

func (v *rival) median() time.Duration { return median(v.times) }

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (v *rival) printRow() {
	if v.failure != nil {
		printRow(v.name, excuse(v.failure), "", "", "", "")
		return
	}
	var ratio, target, met string
	if base := slices.DeleteFunc(slices.Clone(v.base), func(b *rival) bool { return b.failure != nil }); len(base) > 0 {
		fastest := slices.MinFunc(base, func(a, b *rival) int { return cmp.Compare(a.median(), b.median()) })
		times := float64(v.median()) / float64(fastest.median())
		ratio, target, met = fmt.Sprintf("%.2f × %s", times, fastest.name), fmt.Sprintf("≤ %.3g ×", v.limit), yesNo(times <= v.limit)
	}
	spread := millis(slices.Min(v.times)) + " to " + millis(slices.Max(v.times))
	if len(v.times) < *samples {
		spread += fmt.Sprintf(" (n = %d)", len(v.times))
	}
	if v.retries > 0 {
		spread += fmt.Sprintf(", and %d that did not finish", v.retries)
	}
	printRow(v.name, millis(v.median()), spread, ratio, target, met)
}

// excuse stands in a table for the result of a peer that gave none.
func excuse(failure error) string {
	if errors.Is(failure, exec.ErrNotFound) {
		return "not installed"
	}
	return "did not finish"
}
