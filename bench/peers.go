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

// A peer is a rival tool from npm. It is timed through its native binary, as
// the Node launcher in front of that would flatter farm.
type peer struct {
	command, pkg, version string
	binary                string // a glob under node_modules; %s is the platform
}

var (
	ralphy   = peer{"ralphy", "ralphy-cli", "4.7.2", "ralphy-cli/dist/ralphy-%s"}
	lefthook = peer{"lefthook", "lefthook", "2.3.3", "lefthook-%s/bin/lefthook"}
	prek     = peer{"prek", "@j178/prek", "0.5.3", "@j178/prek-%s*/prek"}

	peers = []peer{ralphy, lefthook, prek}
)

func (p peer) String() string { return p.command + " " + p.version }

// install returns the path of the peer's binary, in the user's cache folder.
func (p peer) install() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "farm-bench", p.command+"-"+p.version)
	// npm writes the lock file last, so an interrupted install is done again.
	if _, err := os.Stat(filepath.Join(dir, "package-lock.json")); err != nil {
		log.Printf("installing %s into %s", p, dir)
		npm := exec.Command("npm", "install", "--prefix", dir, "--package-lock", "--ignore-scripts", "--no-audit", p.pkg+"@"+p.version)
		if _, err := output(npm); err != nil {
			return "", err
		}
	}
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	found, _ := filepath.Glob(filepath.Join(dir, "node_modules", fmt.Sprintf(p.binary, platform)))
	if len(found) == 0 {
		return "", fmt.Errorf("%s has no binary for %s in %s", p, platform, dir)
	}
	return found[0], nil
}
