package plan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"farm/brief"
	"farm/farm"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/pairs"
)

// expand replaces each entry that has each by one for every match, and makes
// needs name single tasks: a name with {name} left in it stands for all its matches.
func expand(root string, entries []entry) ([]entry, error) {
	var all []entry
	groups := map[string][]string{}
	for i, e := range entries {
		if e.Name == "" {
			return nil, fault.New("task %d has no name", i+1).WithHint(`add a line such as: name = "api"`)
		}
		made, err := e.instances(root)
		if err != nil {
			return nil, fmt.Errorf("task %s: %w", e.Name, err)
		}
		if all = append(all, made...); len(all) > maxTasks {
			return nil, fault.New("the plan has more than %d tasks", maxTasks).WithHint("split it")
		}
		for _, one := range made {
			if len(groups[one.Name]) > 0 {
				return nil, fault.New("two tasks are named %s", one.Name).WithHint("names must differ; under each, put {name} into the name")
			}
			if groups[one.Name] = []string{one.Name}; one.Name != e.Name {
				groups[e.Name] = append(groups[e.Name], one.Name)
			}
		}
	}
	for i, e := range all {
		var needs []string
		for _, need := range e.Needs {
			if len(groups[need]) == 0 {
				return nil, fault.New("task %s needs %s, which is not in the plan", e.Name, need).WithHint("%s", pairs.Suggest(need, slices.Sorted(maps.Keys(groups))))
			}
			needs = append(needs, groups[need]...)
		}
		all[i].Needs = slices.Compact(slices.Sorted(slices.Values(needs)))
	}
	return all, nil
}

func (e entry) instances(root string) ([]entry, error) {
	if e.Each == nil {
		return []entry{e}, nil
	}
	items, err := matches(root, e.Each)
	if err != nil {
		return nil, err
	}
	if e.AllowUnchanged == nil {
		e.AllowUnchanged = new(true)
	}
	made := make([]entry, len(items))
	for i, name := range itemNames(items, 64-len(strings.ReplaceAll(e.Name, "{name}", ""))) {
		if made[i], err = e.fill(items[i], name); err != nil {
			return nil, err
		}
	}
	return made, nil
}

// matches finds what patterns match, as a shell would, and without what git ignores.
func matches(root string, patterns []string) ([]string, error) {
	var items []string
	for _, pattern := range patterns {
		cleaned, err := brief.CleanPath(pattern, root)
		if err != nil {
			return nil, err
		}
		found, err := doublestar.Glob(os.DirFS(root), path.Clean(cleaned), doublestar.WithNoFollow(), doublestar.WithNoHidden())
		found = slices.DeleteFunc(found, func(item string) bool {
			info, err := os.Stat(path.Join(root, item))
			return item == "." || strings.HasSuffix(pattern, "/") && (err != nil || !info.IsDir())
		})
		if found = withoutIgnored(root, found); err != nil || len(found) == 0 {
			return nil, fault.New("each = %q matches nothing", pattern).WithHint("patterns start from the project's root, and pass over hidden and ignored files")
		}
		items = append(items, found...)
	}
	if len(items) == 0 {
		return nil, fault.New("each is empty").WithHint(`give a pattern, as in each = ["svc/*"]`)
	}
	if len(items) > maxTasks {
		return nil, fault.New("each matches %d paths, and a plan may have %d tasks", len(items), maxTasks).WithHint("split it")
	}
	return slices.Compact(slices.Sorted(slices.Values(items))), nil
}

func withoutIgnored(root string, items []string) []string {
	// It exits 1 where nothing is ignored, and fails outside a repository.
	out, _ := git.Runner{Dir: root, Env: []string{"GIT_LITERAL_PATHSPECS=0"}}.Feed(strings.NewReader(strings.Join(items, "\x00")), "check-ignore", "-z", "--stdin")
	ignored := map[string]bool{}
	for item := range strings.SplitSeq(out, "\x00") {
		ignored[item] = true
	}
	return slices.DeleteFunc(items, func(item string) bool { return ignored[item] || path.Base(item) == "__pycache__" })
}

// itemNames names each item by its last part, or where that is not enough by its path, and then by a hash too.
func itemNames(items []string, room int) []string {
	names := make([]string, len(items))
	taken := map[string]int{}
	for _, naming := range []func(item string) string{
		func(item string) string { return farm.SafeName(path.Base(item)) },
		farm.SafeName,
		func(item string) string {
			name := farm.SafeName(path.Base(item))
			return fmt.Sprintf("%s-%.3x", name[:min(len(name), max(room-7, 1))], sha256.Sum256([]byte(item)))
		},
	} {
		next := map[string]int{}
		for i, item := range items {
			if names[i] == "" || taken[names[i]] > 1 || len(names[i]) > room {
				names[i] = naming(item)
			}
			next[names[i]]++
		}
		taken = next
	}
	return names
}

func (e entry) fill(item, name string) (entry, error) {
	plain := strings.NewReplacer("{item}", item, "{name}", name).Replace
	escaped := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(item)
	inGlob := func(pattern string) string {
		if pattern == "{item}" { // A path is tried as it is before it is taken for a glob.
			return item
		}
		return strings.NewReplacer("{item}", escaped, "{name}", name).Replace(pattern)
	}
	each := func(values list, fill func(string) string) (filled list) {
		for _, value := range values {
			filled = append(filled, fill(value))
		}
		return filled
	}
	e.Name, e.Goal, e.Brief = plain(e.Name), plain(e.Goal), plain(e.Brief)
	e.Needs, e.Context, e.Allow, e.Deny = each(e.Needs, plain), each(e.Context, plain), each(e.Allow, inGlob), each(e.Deny, inGlob)
	if strings.HasPrefix(item, "-") {
		item = "./" + item
	}
	for _, command := range []*string{&e.Accept, &e.Holdout} {
		var err error
		if *command, err = gate.Fill(strings.ReplaceAll(*command, "{name}", name), "{item}", item); err != nil {
			return e, err
		}
	}
	return e, nil
}

// ordered sorts entries so that each follows all that it needs, and otherwise keeps the file's order.
func ordered(entries []entry) ([]entry, error) {
	byName := map[string]entry{}
	for _, e := range entries {
		byName[e.Name] = e
	}
	var sorted []entry
	var trail []string
	const open, placed = 1, 2
	marks := map[string]int{}
	var place func(name string) error
	place = func(name string) error {
		switch marks[name] {
		case placed:
			return nil
		case open:
			return fault.New("the tasks need each other: %s", strings.Join(append(trail[slices.Index(trail, name):], name), " → ")).WithHint("take one of these needs out")
		}
		marks[name], trail = open, append(trail, name)
		for _, need := range byName[name].Needs {
			if err := place(need); err != nil {
				return err
			}
		}
		marks[name], trail, sorted = placed, trail[:len(trail)-1], append(sorted, byName[name])
		return nil
	}
	for _, e := range entries {
		if err := place(e.Name); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}
