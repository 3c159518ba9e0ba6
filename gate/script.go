// Package gate judges a tree: whether its changes lie inside a boundary, and
// whether an acceptance command passes on it. It knows nothing of tasks.
package gate

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"farm/internal/fault"
)

// maxScriptBytes leaves room below Linux's 128 KiB limit on one argument.
const maxScriptBytes = 32 << 10

// Script is an acceptance command that bash can read.
type Script struct {
	text  string
	file  *syntax.File
	calls []call
	// pushed has the folders that popd goes back to.
	pushed []string
}

// Parse reads an acceptance command.
func Parse(command string) (*Script, error) {
	if len(command) > maxScriptBytes {
		return nil, fault.New("the acceptance command has %d bytes, and the limit is %d KiB", len(command), maxScriptBytes>>10).
			WithHint("put it in a script, and run that")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, fault.New("the acceptance command has a shell syntax error at %v", err).
			WithHint("it runs in bash; check it with: bash -n -c 'COMMAND'")
	}
	if len(file.Stmts) == 0 {
		return nil, fault.New("the acceptance command is empty").WithHint("give one that fails until the work is done, such as: go test ./...")
	}
	if backslashes := len(command) - len(strings.TrimRight(command, `\`)); backslashes%2 == 1 {
		return nil, fault.New("the acceptance command ends in a backslash").WithHint("add the line that is to follow, or remove it")
	}
	script := &Script{text: command, file: file}
	dir := "."
	script.collect(file, &dir, false)
	return script, nil
}

// call is one simple command of a script.
type call struct {
	// words has "" for each word whose value only the shell knows.
	words []string
	// dir is where it runs, relative to the root, or "" if only the shell knows.
	dir string
	// optional says that the script may pass although this call fails or is skipped.
	optional bool
	// setsPath says that it assigns PATH.
	setsPath bool
}

// collect lists the calls under node in the order in which they stand.
func (s *Script) collect(node syntax.Node, dir *string, optional bool) {
	syntax.Walk(node, func(child syntax.Node) bool {
		if child == node {
			return true
		}
		switch child := child.(type) {
		case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
			inner := *dir
			s.collect(child, &inner, optional)
			return false
		case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause, *syntax.FuncDecl:
			s.collect(child, dir, true)
			return false
		case *syntax.BinaryCmd:
			s.collect(child, dir, optional || child.Op == syntax.OrStmt)
			return false
		case *syntax.Assign:
			if child.Name != nil && child.Name.Value == "PATH" {
				s.calls = append(s.calls, call{words: []string{""}, setsPath: true})
			}
		case *syntax.CallExpr:
			if len(child.Args) > 0 {
				s.addCall(child, dir, optional)
			}
		}
		return true
	})
}

func (s *Script) addCall(expr *syntax.CallExpr, dir *string, optional bool) {
	next := call{words: literals(expr.Args), dir: *dir, optional: optional}
	next.setsPath = slices.ContainsFunc(expr.Assigns, func(a *syntax.Assign) bool { return a.Name.Value == "PATH" })
	s.calls = append(s.calls, next)
	switch last := len(s.pushed) - 1; next.words[0] {
	case "pushd":
		s.pushed = append(s.pushed, *dir)
		fallthrough
	case "cd":
		*dir = next.resolve(next.words[len(next.words)-1])
	case "popd":
		if last >= 0 {
			*dir, s.pushed = s.pushed[last], s.pushed[:last]
		}
	}
}

// resolve returns the path that a word names, relative to the root unless it is
// absolute, or "" if that is not known.
func (c call) resolve(word string) string {
	switch {
	case path.IsAbs(word):
		return path.Clean(word)
	case word == "" || word == "-" || c.dir == "":
		return ""
	}
	return path.Join(c.dir, word)
}

func literals(words []*syntax.Word) []string {
	values := make([]string, len(words))
	for i, word := range words {
		values[i] = literal(word)
	}
	return values
}

// literal returns a word's value, or "" if it depends on a variable or a command.
func literal(word *syntax.Word) string {
	fixed := !strings.HasPrefix(word.Lit(), "~")
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			fixed = false
		}
		return fixed
	})
	if !fixed {
		return ""
	}
	fields, err := expand.Fields(&expand.Config{}, word) // For nil it shares one, which is a data race.
	if err != nil || len(fields) != 1 {
		return ""
	}
	return fields[0]
}

// program drops the words that only launch another program, as in `npx jest`.
func (c call) program() []string {
	words := c.words
	for len(words) > 1 {
		var rest []string
		switch name := path.Base(words[0]); {
		case slices.Contains([]string{"env", "exec", "nice", "npx", "bunx", "uvx", "cross-env"}, name):
			rest = afterOptions(name, words[1:])
		case name == "timeout":
			if rest = afterOptions(name, words[1:]); len(rest) > 0 {
				rest = rest[1:] // the duration
			}
		case isPython(name):
			if rest = afterOptions(name, words[1:]); words[len(words)-len(rest)-1] != "-m" {
				return words
			}
		case words[1] == "run" && slices.Contains([]string{"uv", "poetry", "pipenv", "pdm", "hatch", "coverage"}, name),
			words[1] == "exec" && isPackageManager(name):
			rest = afterOptions(name, words[2:])
		}
		if len(rest) == 0 {
			break
		}
		words = rest
	}
	return words
}

// afterOptions drops a program's options, and the assignments among them.
func afterOptions(name string, args []string) []string {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")) {
		if len(args) > 1 && takesValue(name, args[0]) {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

var valueOptions = map[string]string{
	"env": "-u", "nice": "-n", "timeout": "-s -k --signal --kill-after", "npx": "-p --package", "uvx": "--from --with -p --python",
	"uv": "--with --extra --group --package --project -p --python", "coverage": "--source --rcfile",
	"python": "-W -X", "node": "-r --require --import --loader", "php": "-d",
}

// takesValue reports whether the word after an option belongs to it.
func takesValue(name, option string) bool {
	if isShell(name) {
		return strings.HasSuffix(option, "o") // as in -euo pipefail
	}
	if isPython(name) {
		name = "python"
	}
	return slices.Contains(strings.Fields(valueOptions[name]), option)
}

func isGoTest(words []string) bool { return len(words) > 1 && words[0] == "go" && words[1] == "test" }

func isPython(name string) bool { return strings.TrimRight(name, "0123456789.") == "python" }

func isPackageManager(name string) bool {
	return name == "npm" || name == "pnpm" || name == "yarn" || name == "bun"
}

func isShell(name string) bool {
	return slices.Contains([]string{"bash", "sh", "dash", "zsh", "source", "."}, name)
}

// script returns the path of the script or program file that the call runs, or "".
func (c call) script() string {
	words := c.program()
	name := path.Base(words[0])
	if isShell(name) || isPython(name) || slices.Contains([]string{"node", "ruby", "perl", "php", "tsx"}, name) {
		for i := 1; i < len(words); i++ {
			switch word := words[i]; {
			case !strings.HasPrefix(word, "-"):
				return c.resolve(word)
			case takesValue(name, word):
				i++
			case slices.Contains([]string{"-", "--check", "--eval", "--print", "--test"}, word) || hasLetter(word, inlineFlags(name)):
				return ""
			}
		}
		return ""
	}
	if strings.Contains(words[0], "/") {
		return c.resolve(words[0])
	}
	return ""
}

// hasLetter reports whether word is a group of short options with one of the letters.
func hasLetter(word, letters string) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.ContainsAny(word, letters)
}

// inlineFlags are the letters that make an interpreter run no file.
func inlineFlags(interpreter string) string {
	if isShell(interpreter) {
		return "cn"
	}
	return "cempr"
}

// option returns the value of the first of the named options, as `-C dir`,
// `-Cdir` or `--prefix=dir`.
func option(words []string, names ...string) (string, bool) {
	for i, word := range words {
		for _, name := range names {
			if word == name && i+1 < len(words) {
				return words[i+1], true
			}
			if value, ok := strings.CutPrefix(word, name+"="); ok {
				return value, true
			}
			if value, ok := strings.CutPrefix(word, name); ok && len(name) == 2 {
				return value, true
			}
		}
	}
	return "", false
}
