// Package mux is where a worker is shown. farm runs the worker on a terminal of
// its own; a multiplexer lends a window that looks at it.
package mux

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"farm/internal/fault"
)

// The names of the places where a worker can run.
const (
	Herdr  = "herdr"
	Tmux   = "tmux"
	Zellij = "zellij"
	Cmux   = "cmux"
	Orca   = "orca"
	None   = "none"
)

// Window is a request for a window that runs one program.
type Window struct {
	Name string // only [a-z0-9_-], which no multiplexer expands
	Dir  string
	Argv []string
	Tab  bool // prefer a tab to a split
}

// backend is one multiplexer.
type backend struct {
	name string
	// inside reports whether this process runs in it.
	inside func() bool
	// check says why it cannot open a window.
	check func() error
	// open returns the id of the new pane.
	open func(Window) (string, error)
}

// backends are in the order of detection.
func backends() []backend {
	return []backend{
		{name: Herdr, inside: insideHerdr, check: checkHerdr, open: openHerdr},
		{name: Tmux, inside: insideTmux, check: installed(Tmux), open: openTmux},
		{name: Zellij, inside: insideZellij, check: installed(Zellij), open: openZellij},
		{name: Cmux, inside: insideCmux, check: installed(Cmux), open: openCmux},
		{name: Orca, inside: insideOrca, check: checkOrca, open: openOrca},
	}
}

// Detect names the multiplexer that this process runs in, or None.
func Detect() string {
	for _, b := range backends() {
		if b.inside() {
			return b.name
		}
	}
	return None
}

// Choose returns the first of flag, FARM_MUX and configured that is set, or else what it detects.
func Choose(flag, configured string) (string, error) {
	name := cmp.Or(flag, os.Getenv("FARM_MUX"), configured)
	if name == "" {
		name = Detect()
	}
	if name == None {
		return name, nil
	}
	b, err := find(name)
	if err != nil {
		return "", err
	}
	return name, b.check()
}

// Open opens a window, without taking the focus where it can, and returns its pane's id.
func Open(name string, window Window) (string, error) {
	b, err := find(name)
	if err != nil {
		return "", err
	}
	pane, err := b.open(window)
	if err != nil {
		return "", fault.New("open a window in %s: %v", name, err).WithHint("to work without a window, add --mux none")
	}
	return pane, nil
}

func find(name string) (backend, error) {
	all := backends()
	if i := slices.IndexFunc(all, func(b backend) bool { return b.name == name }); i >= 0 {
		return all[i], nil
	}
	var names []string
	for _, b := range all {
		names = append(names, b.name)
	}
	return backend{}, fault.New("unknown mux %q", name).WithHint("choose one of: %s, %s", strings.Join(names, ", "), None)
}

func installed(program string) func() error {
	return func() error {
		if _, err := exec.LookPath(program); err != nil {
			return fault.New("%s is not on PATH", program).WithHint("install it, or add --mux none")
		}
		return nil
	}
}

// callLimit bounds a call to a multiplexer whose server has hung.
const callLimit = 10 * time.Second

// call runs a multiplexer's command in dir, and returns what it printed.
func call(dir string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), callLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}
