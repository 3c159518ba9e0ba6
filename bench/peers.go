package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// A peer is a rival tool from its registry. One from npm is timed through its
// native binary where it has one, as the Node launcher in front of that would flatter farm.
type peer struct {
	command, pkg, version string
	steps                 func(p peer, dir string) [][]string // the commands that install it
	binary                string                              // a glob under its folder, with {platform} for the system and processor
}

var (
	ralphy    = peer{"ralphy", "ralphy-cli", "4.7.2", fromNPM, "node_modules/ralphy-cli/dist/ralphy-{platform}"}
	ralphTUI  = peer{"ralph-tui", "ralph-tui", "0.11.0", fromNPM, "node_modules/ralph-tui/dist/cli.js"}
	aid       = peer{"aid", "ai-dispatch", "11.10.0", fromCrates, "bin/aid"}
	bernstein = peer{"bernstein", "bernstein", "3.23.0", fromPyPI, "bin/bernstein"}
	lefthook  = peer{"lefthook", "lefthook", "2.3.3", fromNPM, "node_modules/lefthook-{platform}/bin/lefthook"}
	prek      = peer{"prek", "@j178/prek", "0.5.3", fromNPM, "node_modules/@j178/prek-{platform}*/prek"}

	// bun is no rival: ralph-tui runs on it.
	bun = peer{"bun", "bun", "1.5.0", fromNPM, "node_modules/@oven/bun-*/bin/bun"}

	taskPeers = []peer{ralphy, ralphTUI, bun, aid, bernstein}

	// peersOf spares a suite the installs of the others, as aid takes minutes to build.
	peersOf = map[string][]peer{"dispatch": taskPeers, "plan": taskPeers, "cheats": taskPeers, "hook": {lefthook, prek}}
)

func (p peer) String() string { return p.command + " " + p.version }

func fromNPM(p peer, dir string) [][]string {
	return [][]string{{"npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", p.pkg + "@" + p.version}}
}

func fromCrates(p peer, dir string) [][]string {
	return [][]string{{"cargo", "install", "--locked", "--root", dir, p.pkg + "@" + p.version}}
}

func fromPyPI(p peer, dir string) [][]string {
	return [][]string{{"python3", "-m", "venv", "--clear", dir}, {filepath.Join(dir, "bin", "pip"), "install", p.pkg + "==" + p.version}}
}

// install returns the path of the peer's binary, in the user's cache folder.
func (p peer) install() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "farm-bench", p.command+"-"+p.version)
	// The mark is written last, so an interrupted install is done again.
	mark := filepath.Join(dir, "installed")
	if _, err := os.Stat(mark); err != nil {
		log.Printf("installing %s into %s", p, dir)
		for _, argv := range p.steps(p, dir) {
			if _, err := output(exec.Command(argv[0], argv[1:]...)); err != nil {
				return "", err
			}
		}
		if err := os.WriteFile(mark, nil, 0o644); err != nil {
			return "", err
		}
	}
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	found, _ := filepath.Glob(filepath.Join(dir, strings.ReplaceAll(p.binary, "{platform}", platform)))
	if len(found) == 0 {
		return "", fmt.Errorf("%s has no binary for %s in %s", p, platform, dir)
	}
	return found[0], nil
}
