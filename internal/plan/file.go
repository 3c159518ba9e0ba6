// Package plan runs many tasks in private copies, and merges those that pass together.
package plan

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"farm/internal/fault"
	"farm/internal/text"
	"farm/pairs"
)

const (
	maxFileBytes = 8 << 20
	maxTasks     = 10_000
)

// file is a plan as it is written.
type file struct {
	MaxParallel *int    `toml:"max_parallel"`
	Accept      string  `toml:"accept"`
	Tasks       []entry `toml:"task"`
}

// entry is one [[task]], which stands for many where it has each.
type entry struct {
	Name           string   `toml:"name"`
	Each           list     `toml:"each"`
	Needs          list     `toml:"needs"`
	Brief          string   `toml:"brief"`
	Goal           string   `toml:"goal"`
	Context        list     `toml:"context"`
	Allow          list     `toml:"allow"`
	Deny           list     `toml:"deny"`
	Accept         string   `toml:"accept"`
	Holdout        string   `toml:"holdout"`
	Worker         string   `toml:"worker"`
	Tags           list     `toml:"tags"`
	Rounds         *int     `toml:"rounds"`
	Timeout        duration `toml:"timeout"`
	ReadOnly       bool     `toml:"read_only"`
	AllowUnchanged *bool    `toml:"allow_unchanged"`
	Approve        bool     `toml:"approve"`
	Retry          int      `toml:"retry"`
	RetryDelay     duration `toml:"retry_delay"`
}

// list is a list of texts, or one text.
type list []string

func (l *list) UnmarshalTOML(value any) error {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return errors.New("it takes a list of texts in quotes")
		}
		*l = append(*l, text)
	}
	return nil
}

// duration takes only text, as a bare 30 could mean seconds or minutes.
type duration struct{ time.Duration }

func (d *duration) UnmarshalTOML(value any) (err error) {
	written, _ := value.(string)
	if d.Duration, err = time.ParseDuration(written); err != nil || d.Duration < 0 {
		return errors.New(`it takes a time with its unit, in quotes, such as "90s" or "10m"`)
	}
	return nil
}

func parse(name, source string) (file, error) {
	var plan file
	if err := pairs.CheckNesting(name, source); err != nil {
		return plan, err
	}
	meta, err := toml.Decode(source, &plan)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return plan, fault.New("%s:%d: %s: %s", name, syntax.Position.Line, text.Line(syntax.LastKey, 80), text.Line(syntax.Message, 200)).
			WithHint("a plan is TOML: text goes in straight quotes, and each task starts with a line [[task]]")
	} else if err != nil {
		return plan, fault.New("%s: %s", name, text.Line(strings.TrimPrefix(err.Error(), "toml: "), 300)).WithHint("each task starts with a line [[task]]")
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		known, key := keysOf[file](), unknown[0][0]
		if key == "task" {
			known, key = keysOf[entry](), unknown[0][1]
		}
		return plan, fault.New("%s:%d: unknown key %s", name, lineOf(source, key), text.Line(key, 80)).WithHint("%s", pairs.Suggest(key, known))
	}
	if len(plan.Tasks) == 0 {
		return plan, fault.New("%s has no task", name).WithHint("each starts with a line [[task]]")
	}
	return plan, nil
}

func keysOf[Table any]() (keys []string) {
	for field := range reflect.TypeFor[Table]().Fields() {
		keys = append(keys, field.Tag.Get("toml"))
	}
	return keys
}

// lineOf finds the first line that starts with a key.
func lineOf(source, key string) int {
	return 1 + max(0, slices.IndexFunc(strings.Split(source, "\n"), func(line string) bool {
		first, _, _ := strings.Cut(line, "=")
		return strings.Trim(first, " \t[]\"'") == key
	}))
}
