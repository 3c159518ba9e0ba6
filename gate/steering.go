package gate

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"farm/internal/snapshot"
)

// Steering is a file, or a part of one, that decides what an acceptance command
// checks. docs/verdict.md has the table.
type Steering struct {
	Path string `json:"path"`
	// Anywhere makes Path a pattern for file names in any folder.
	Anywhere bool `json:"anywhere,omitempty"`
	// Part is the one key or section that steers; the rest of the file is free.
	Part string `json:"part,omitempty"`
}

func (s Steering) String() string {
	name := s.Path
	if s.Anywhere {
		name = "**/" + name
	}
	if s.Part != "" {
		name += " (" + s.Part + ")"
	}
	return name
}

// Covers reports whether the rule is about file.
func (s Steering) Covers(file string) bool {
	if s.Anywhere {
		return doublestar.MatchUnvalidated(s.Path, path.Base(file))
	}
	return s.Path == file
}

// part returns what steers in one version of a file, in a form that ignores layout.
func (s Steering) part(file, content string) string {
	switch path.Ext(file) {
	case ".json":
		return fmt.Sprint(member(content, s.Part).Value())
	case ".toml":
		var settings struct {
			Tool struct{ Pytest map[string]any }
		}
		if _, err := toml.Decode(content, &settings); err != nil {
			return content
		}
		return fmt.Sprint(settings.Tool.Pytest)
	}
	var section []string
	inside := false
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, "[") {
			inside = strings.HasPrefix(line, "["+s.Part+"]")
		}
		if inside {
			section = append(section, strings.Fields(line)...)
		}
	}
	return strings.Join(section, " ")
}

// member returns a JSON object's last member of that name, which is the one that node takes.
func member(object, name string) (found gjson.Result) {
	for key, value := range gjson.Parse(strings.TrimPrefix(object, "\uFEFF")).ForEach {
		if key.Str == name {
			found = value
		}
	}
	return found
}

var toolSettings = map[string][]Steering{
	"pytest": {
		{Path: "conftest.py", Anywhere: true},
		{Path: "{,.}pytest.{ini,toml}", Anywhere: true},
		{Path: "pyproject.toml", Anywhere: true, Part: "tool.pytest"},
		{Path: "tox.ini", Anywhere: true, Part: "pytest"},
		{Path: "setup.cfg", Anywhere: true, Part: "tool:pytest"},
	},
	"jest":   {{Path: "jest.config.*", Anywhere: true}, {Path: "package.json", Anywhere: true, Part: "jest"}},
	"vitest": {{Path: "vitest.{config,workspace}.*", Anywhere: true}, {Path: "vite.config.*", Anywhere: true}},
	"tsc":    {{Path: "tsconfig*.json", Anywhere: true}},
}

// Steering lists the files under root that steer the script.
func (s *Script) Steering(root string) []Steering { return s.steeringAmong(root, folderFiles(root)) }

// SteeringInTree is Steering for a tree that is not checked out at root.
func (s *Script) SteeringInTree(root string, store *snapshot.Store, tree string) []Steering {
	return s.steeringAmong(root, treeFiles{root, store, tree})
}

func (s *Script) steeringAmong(root string, files projectFiles) []Steering {
	finder := steeringFinder{projectFiles: files, root: root, followed: map[[2]string]bool{}}
	finder.script(s, ".")
	return finder.found
}

type steeringFinder struct {
	projectFiles
	root     string
	found    []Steering
	followed map[[2]string]bool
}

func (f *steeringFinder) add(rules ...Steering) {
	for _, rule := range rules {
		rule.Path = strings.TrimPrefix(rule.Path, f.root+"/")
		if filepath.IsLocal(rule.Path) && !slices.Contains(f.found, rule) {
			f.found = append(f.found, rule)
		}
	}
}

func (f *steeringFinder) script(script *Script, dir string) {
	for _, c := range script.calls {
		c.dir = call{dir: dir}.resolve(c.dir)
		words := c.program()
		shell := isShell(path.Base(words[0]))
		f.tool(c, words)
		inline := slices.IndexFunc(words, func(word string) bool { return hasLetter(word, "c") }) + 1
		if file := c.script(); file != "" && f.isScript(file) {
			f.add(Steering{Path: file})
			if content := f.read(file); shell || strings.HasPrefix(content, "#!") || path.Ext(file) == ".sh" {
				f.toolsIn(content, c.dir)
			}
		} else if shell && file == "" && inline > 0 && inline < len(words) {
			f.command(words[inline], c.dir)
		}
	}
}

// firstVisit keeps makefiles and package scripts that call each other from being followed for ever.
func (f *steeringFinder) firstVisit(file, entry string) bool {
	seen := f.followed[[2]string{file, entry}]
	f.followed[[2]string{file, entry}] = true
	return !seen
}

func (f *steeringFinder) command(command, dir string) {
	if script, err := Parse(command); err == nil {
		f.script(script, dir)
	}
}

func (f *steeringFinder) tool(c call, words []string) {
	name := path.Base(words[0])
	if name == "make" || name == "gmake" {
		f.makefile(c, words)
	} else if isPackageManager(name) {
		f.packageScripts(c, words)
	}
	settings, known := toolSettings[strings.Replace(name, "py.test", "pytest", 1)]
	f.add(settings...)
	if file, named := option(words, "--config", "--config-file", "--project", "-c"); known && named {
		f.add(Steering{Path: c.resolve(file)})
	}
}

// toolsIn finds the tools of the table that a script or recipe calls. The other
// programs that it runs may be the very ones under test, so they do not count.
func (f *steeringFinder) toolsIn(commands, dir string) {
	if script, err := Parse(commands); err == nil {
		for _, c := range script.calls {
			c.dir = call{dir: dir}.resolve(c.dir)
			f.tool(c, c.program())
		}
	}
}

func (f *steeringFinder) makefile(c call, words []string) {
	if dir, ok := option(words, "-C", "--directory"); ok {
		c.dir = c.resolve(dir)
	}
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	if file, ok := option(words, "-f", "--file", "--makefile"); ok {
		names = []string{file}
	}
	for _, name := range names {
		if !f.firstVisit(c.resolve(name), "") {
			continue
		}
		f.add(Steering{Path: c.resolve(name)})
		for line := range strings.Lines(f.read(c.resolve(name))) {
			if strings.HasPrefix(line, "\t") {
				f.toolsIn(strings.TrimLeft(line, "\t@-+"), c.dir)
			}
		}
	}
}

func (f *steeringFinder) packageScripts(c call, words []string) {
	if dir, ok := option(words, "--prefix", "--cwd", "--dir", "-C"); ok {
		c.dir = c.resolve(dir)
	}
	manifest := c.resolve("package.json")
	f.add(Steering{Path: manifest, Part: "scripts"})
	if slices.ContainsFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains([]string{"-w", "-ws", "--workspace", "--workspaces", "workspace", "workspaces", "-r", "--recursive", "--filter"}, name)
	}) {
		f.add(Steering{Path: "package.json", Anywhere: true, Part: "scripts"})
	}
	scripts := member(f.read(manifest), "scripts").Map()
	for _, word := range words[1:] {
		if word == "t" {
			word = "test"
		}
		if _, isScript := scripts[word]; !isScript && !slices.Contains(words, "install") {
			f.add(toolSettings[word]...) // as in `yarn jest`
		}
		for _, name := range []string{"pre" + word, word, "post" + word} {
			if scripts[name].Exists() && f.firstVisit(manifest, name) {
				f.command(scripts[name].String(), c.dir)
			}
		}
	}
}
