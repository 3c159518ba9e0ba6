// Package pairs reads farm's configuration and answers one question with it:
// which workers serve this orchestrator, and where may they work.
package pairs

import (
	"os"
	"path/filepath"
	"time"
)

const (
	maxFileSize = 8 << 20
	maxRounds   = 3
)

// Muxes are the places where a worker can be shown.
var Muxes = []string{"herdr", "tmux", "zellij", "cmux", "orca", headless}

const headless = "none"

// Config is the project's settings over the user's over the built-in ones.
type Config struct {
	Mux        string      // empty leaves it to detection
	Rules      []Rule      // in file order, never empty
	Candidates []Candidate // for the worker auto, in file order
	Workers    map[string]WorkerConfig
	Gates      map[string]Gate
	Worktree   Worktree
	Limits     Limits
	Fleet      Fleet // zero where there is none
}

// Gate is a check that the pre-commit hook runs.
type Gate struct {
	Run   string   `json:"run"`
	Paths []string `json:"paths,omitempty"` // globs; none means every commit
}

// Worktree says how a private copy of the project is made ready for work.
type Worktree struct {
	Copy  []string `json:"copy,omitempty"` // relative to the project's root
	Setup string   `json:"setup,omitempty"`
}

// Limits are the defaults of the dispatch flags with the same names.
type Limits struct {
	Rounds      int
	Timeout     time.Duration
	GateTimeout time.Duration
}

// UserFile is the path of the user's configuration, or "" for a user without
// a home.
func UserFile() string { return inUserConfig("config.toml") }

func inUserConfig(name string) string {
	// A relative folder would let the project that farm runs in pose as the user.
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "farm", name)
	}
	return inHomeConfig(name)
}

func inHomeConfig(name string) string {
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) {
		return ""
	}
	return filepath.Join(home, ".config", "farm", name)
}

// ProjectFile is the path of the configuration of the project at root.
func ProjectFile(root string) string {
	return filepath.Join(root, ".farm", "config.toml")
}

// Load reads the configuration that holds for the project at root. None of
// the files has to exist.
func Load(root string) (Config, error) {
	c := Config{
		Workers: map[string]WorkerConfig{},
		Gates:   map[string]Gate{},
		Limits:  Limits{Rounds: maxRounds, Timeout: 30 * time.Minute, GateTimeout: 10 * time.Minute},
	}
	if err := readTOML(UserFile(), c.readUser); err != nil {
		return Config{}, err
	}
	if err := readTOML(ProjectFile(root), c.readProject); err != nil {
		return Config{}, err
	}
	if len(c.Rules) == 0 {
		if err := c.readPlainPairs(); err != nil {
			return Config{}, err
		}
	}
	if len(c.Rules) == 0 {
		c.Rules = []Rule{{Orchestrator: wildcard, Workers: []string{"pi"}, Source: "built-in"}}
	}
	return c, nil
}
