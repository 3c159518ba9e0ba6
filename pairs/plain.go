package pairs

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"farm/internal/fault"
	"farm/internal/text"
)

// plainFile is the path of the plain pairs file, or "" if the user has none.
func plainFile() string {
	if path := os.Getenv("FARM_PAIRS"); path != "" {
		return path
	}
	// The farm skill keeps its file in ~/.config whatever XDG_CONFIG_HOME says.
	for _, path := range []string{inUserConfig("pairs"), inHomeConfig("pairs")} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// readPlainPairs reads lines of "host:model = cli:model".
func (c *Config) readPlainPairs() error {
	path := plainFile()
	if path == "" {
		return nil
	}
	source, err := text.ReadFile(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New("FARM_PAIRS names %s, which does not exist", path).WithHint("create the file, or unset FARM_PAIRS")
	}
	if err != nil {
		return err
	}
	set := newRuleSet()
	for i, line := range strings.Split(width.Fold.String(source), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if unwrap(line) == "" {
			continue
		}
		orchestrator, list, ok := strings.Cut(line, "=")
		if !ok {
			return fault.New("%s:%d: %s is not a pair", path, i+1, quote(line)).
				WithHint("write host:model = cli:model, or start the line with #")
		}
		if problem := set.add(unwrap(orchestrator), splitList(list), path); problem != nil {
			return fault.New("%s:%d: %s", path, i+1, problem.Message).WithHint("%s", problem.Hint)
		}
	}
	c.Rules = set.rules
	return nil
}

// splitList reads one worker or several, with or without the brackets of TOML.
func splitList(list string) []string {
	list = strings.TrimSpace(list)
	if inner, ok := strings.CutPrefix(list, "["); ok {
		list = strings.TrimSuffix(inner, "]")
	}
	var specs []string
	for item := range strings.SplitSeq(list, ",") {
		if spec := unwrap(item); spec != "" {
			specs = append(specs, spec)
		}
	}
	return specs
}

// unwrap drops the quotes, spaces and invisible marks around a value.
func unwrap(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return r == '`' || unicode.In(r, unicode.White_Space, unicode.Quotation_Mark, unicode.Cf)
	})
}
