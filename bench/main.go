// Bench times farm beside its peers and prints Markdown tables.
//
//	go run ./bench [-samples N] [SUITE...]
//
// It needs git, for the viewer Chromium, and for the peers npm, cargo, Python 3.12
// and curl. A peer that cannot be installed, or fails, gets a row that says so. A
// missed target is a result too: it fails only when another sample did not do its work.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
)

var suites = map[string]func(*lab) error{
	"answers":  answersSuite,
	"cheats":   cheatsSuite,
	"commands": commandsSuite,
	"crowd":    crowdSuite,
	"dispatch": dispatchSuite,
	"fleet":    fleetSuite,
	"forum":    forumSuite,
	"hook":     hookSuite,
	"memory":   memorySuite,
	"plan":     planSuite,
	"scale":    scaleSuite,
	"viewer":   viewerSuite,
}

// labVariable hands the prepared folder to the timing phase, which is this program again.
const labVariable = "FARM_BENCH_LAB"

var samples = flag.Int("samples", 7, "timed samples of each rival")

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(names []string) error {
	known := slices.Sorted(maps.Keys(suites))
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if suites[name] == nil {
			return fmt.Errorf("no suite %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	if *samples < 1 {
		return fmt.Errorf("-samples is %d: it must be at least 1", *samples)
	}
	if dir := os.Getenv(labVariable); dir != "" {
		return measure(&lab{dir: dir, repos: map[int]*repo{}}, names)
	}
	return prepare(names)
}

// prepare does all that needs the network and the user's environment, then starts the timing phase.
func prepare(names []string) error {
	// Ctrl-C ends the children, and this process stays to remove the folder.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	dir, err := os.MkdirTemp("", "farm-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	l := &lab{dir: dir}
	if err := l.equip(names); err != nil {
		return err
	}
	if slices.Contains(names, "fleet") {
		if err := l.equipFleet(); err != nil {
			return err
		}
	}
	goRoot, err := findGoRoot()
	if err != nil {
		return err
	}
	return rerunIsolated(labVariable+"="+dir, goRoot)
}

func measure(l *lab, names []string) error {
	for _, name := range names {
		if err := l.enter(name); err != nil {
			return err
		}
		if err := suites[name](l); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
