package pairs

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

func (c *Config) sharedSections() fields {
	return fields{
		"gates": func(e entry) error { return e.each(c.readGate) },
		"worktree": func(e entry) error {
			return e.read(fields{
				"copy":  into(&c.Worktree.Copy, parseCopy),
				"setup": into(&c.Worktree.Setup, entry.text),
			})
		},
		"limits": func(e entry) error {
			return e.read(fields{
				"rounds":       into(&c.Limits.Rounds, parseRounds),
				"timeout":      into(&c.Limits.Timeout, parseDuration),
				"gate_timeout": into(&c.Limits.GateTimeout, parseDuration),
			})
		},
	}
}

func (c *Config) userOnlySections() fields {
	return fields{
		"mux":     into(&c.Mux, parseMux),
		"pairs":   into(&c.Rules, parsePairs),
		"auto":    into(&c.Candidates, parseCandidates),
		"fleet":   into(&c.Fleet, parseFleet),
		"workers": func(e entry) error { return e.each(c.readWorker) },
	}
}

func (c *Config) readUser(file entry) error {
	sections := c.sharedSections()
	maps.Copy(sections, c.userOnlySections())
	return file.read(sections)
}

func (c *Config) readProject(file entry) error {
	err := file.each(func(section entry) error {
		if c.userOnlySections()[section.name()] == nil {
			return nil
		}
		return section.refuse("a project's file may hold only [gates], [worktree] and [limits], "+
			"so that a cloned repository cannot choose your worker, mux, endpoint or key").
			WithHint("move it to %s", UserFile())
	})
	if err != nil {
		return err
	}
	return file.read(c.sharedSections())
}

func parsePairs(e entry) ([]Rule, error) {
	set := newRuleSet()
	err := e.each(set.readPair)
	return set.rules, err
}

func (s *ruleSet) readPair(e entry) error {
	if home, ok := homeOf(e.name()); ok {
		return e.refuse("this is a setting, not an orchestrator").WithHint("%s belongs %s", e.name(), home)
	}
	if spec, ok := e.value.(string); ok {
		e.value = []any{spec}
	}
	workers, err := e.list()
	if err != nil {
		return err
	}
	if problem := s.add(e.name(), workers, e.doc.path); problem != nil {
		return e.refuse("%s", problem.Message).WithHint("%s", problem.Hint)
	}
	return nil
}

func (c *Config) readGate(e entry) error {
	var gate Gate
	if err := e.read(fields{"run": into(&gate.Run, entry.text), "paths": into(&gate.Paths, parseGlobs)}); err != nil {
		return err
	}
	if strings.TrimSpace(gate.Run) == "" {
		return e.refuse("the gate has no command").WithHint(`add one, as in run = "go test ./..."`)
	}
	c.Gates[e.name()] = gate
	return nil
}

func parseGlobs(e entry) ([]string, error) {
	globs, err := e.list()
	if err != nil {
		return nil, err
	}
	if len(globs) == 0 {
		return nil, e.refuse("the list is empty").WithHint("leave paths out to run the gate on every commit")
	}
	for i, glob := range globs {
		if !doublestar.ValidatePattern(glob) || !insideProject(glob) || strings.HasPrefix(glob, "!") {
			return nil, e.refuse("%s is not a glob of files in the project", quote(glob)).
				WithHint(`write it from the project's root, without "!" and with brackets closed, as in "src/**/*.go"`)
		}
		globs[i] = strings.TrimPrefix(glob, "./")
	}
	return globs, nil
}

func parseCopy(e entry) ([]string, error) {
	paths, err := e.list()
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		paths[i] = filepath.Clean(path)
		if !insideProject(path) {
			return nil, e.refuse("%s is not inside the project", quote(path)).
				WithHint(`write it from the project's root, as in ".env"`)
		}
		if top, _, _ := strings.Cut(paths[i], "/"); top == "." || strings.EqualFold(top, ".git") {
			return nil, e.refuse("%s would overwrite the worktree's own repository", quote(path)).
				WithHint(`name the ignored files that the work needs, as in ".env"`)
		}
	}
	return paths, nil
}

func insideProject(path string) bool {
	return filepath.IsLocal(path) && !strings.HasPrefix(path+"/", "~/")
}

func parseRounds(e entry) (int, error) {
	n, err := e.number()
	if err != nil {
		return 0, err
	}
	if n < 0 || n > maxRounds || n != math.Trunc(n) {
		return 0, e.refuse("%v is not a number of corrections", n).WithHint("use a whole number from 0 to %d", maxRounds)
	}
	return int(n), nil
}

func parseDuration(e entry) (time.Duration, error) {
	written, _ := e.value.(string)
	d, err := time.ParseDuration(written)
	if err != nil || d <= 0 {
		return 0, e.refuse("must be a length of time above zero, with its unit").
			WithHint(`write it as in %s = "90s", "30m" or "1h30m"`, e.name())
	}
	return d, nil
}

func parseMux(e entry) (string, error) {
	mux, err := e.text()
	if err != nil {
		return "", err
	}
	return mux, checkMux(e, mux)
}

func checkMux(e entry, mux string) error {
	if !slices.Contains(Muxes, mux) {
		return e.refuse("unknown mux %s", quote(mux)).WithHint("%s", Suggest(mux, Muxes))
	}
	return nil
}
