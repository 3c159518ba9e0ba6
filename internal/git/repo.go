package git

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"farm/internal/fault"
)

// Repo says where a checkout keeps its own files. All paths are absolute.
type Repo struct {
	Root    string `json:"root"`
	Hooks   string `json:"hooks"`
	Index   string `json:"index"`
	Exclude string `json:"exclude"`
}

// IsRoot reports whether dir is the top of a checkout.
func IsRoot(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Open asks git about the checkout whose top is root.
func Open(root string) (Repo, error) {
	repo, _, err := open(root)
	return repo, err
}

// open also puts further questions to rev-parse, and returns the lines of their answers.
func open(root string, questions ...string) (Repo, []string, error) {
	if strings.Contains(root, "\n") {
		return Repo{}, nil, fault.New("the path %q has a line break", root).WithHint("rename the folder")
	}
	out, err := Runner{Dir: root}.Output(append([]string{"rev-parse", "--path-format=absolute",
		"--git-path", "hooks", "--git-path", "index", "--git-path", "info/exclude"}, questions...)...)
	if err != nil {
		return Repo{}, nil, err
	}
	lines := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if !filepath.IsAbs(lines[0]) || len(lines) < 3 {
		return Repo{}, nil, fault.New("git did not name the folders of %q", root).WithHint("farm needs git 2.39 or later")
	}
	return Repo{Root: root, Hooks: lines[0], Index: lines[1], Exclude: lines[2]}, lines[3:], nil
}

// Git runs git at the top of the checkout.
func (r Repo) Git() Runner { return Runner{Dir: r.Root} }

// Tracked lists the paths in the index.
func (r Repo) Tracked() ([]string, error) { return r.Git().Records("ls-files", "-z") }

// Commit returns the commit that a name such as HEAD stands for, or "".
func (r Repo) Commit(name string) (string, error) {
	return r.Git().Lookup("rev-parse", "--quiet", "--verify", name)
}

// Excludes opens the checkout at root. It returns the ignore patterns that stand outside
// the working files, weakest first, and whether all patterns match without regard to case.
func Excludes(root string) (r Repo, patterns string, foldCase bool, err error) {
	var opening errgroup.Group
	opening.Go(func() (err error) { r, err = Open(root); return err })
	settings, err := Runner{Dir: root}.Lookup("config", "-z", "--type=bool-or-str", "--get-regexp", `^core\.(excludesfile|ignorecase)$`)
	if err := cmp.Or(opening.Wait(), err); err != nil {
		return r, "", false, err
	}
	home := os.Getenv("HOME")
	global := filepath.Join(home, ".config", "git", "ignore")
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		global = filepath.Join(dir, "git", "ignore")
	}
	for setting := range strings.SplitSeq(settings, "\x00") {
		switch key, value, _ := strings.Cut(setting, "\n"); key {
		case "core.ignorecase":
			foldCase = value == "true"
		case "core.excludesfile":
			if rest, ok := strings.CutPrefix(value, "~/"); ok {
				global = filepath.Join(home, rest)
			} else if global = value; !filepath.IsAbs(value) {
				global = filepath.Join(r.Root, value)
			}
		}
	}
	for _, file := range []string{global, r.Exclude} {
		data, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && file == r.Exclude {
			return r, "", false, err
		}
		patterns += string(data) + "\n"
	}
	return r, patterns, foldCase, nil
}
