package gate

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"farm/brief"
	"farm/internal/fault"
	"farm/internal/git"
)

// shellWords are bash's builtins, which no PATH has to hold.
var shellWords = strings.Fields(`. : [ alias bg bind break builtin caller cd command compgen continue declare dirs disown
	echo enable eval exec exit export false fg getopts hash help jobs kill let local mapfile popd printf pushd pwd read
	readarray readonly return set shift shopt source test times trap true type typeset ulimit umask unalias unset wait`)

// Check refuses a script that no work inside the boundary can turn green, or
// whose colour would not depend on the work. briefText is what farm is about to
// put under .farm/.
func (s *Script) Check(root string, boundary brief.Boundary, briefText string) error {
	if err := s.checkPrograms(root, boundary); err != nil {
		return err
	}
	for i, call := range s.calls {
		// A grep that follows may take farm's files out again. The baseline will show.
		filtered := i+1 < len(s.calls) && isSearch(s.calls[i+1]) && !isRecursive(s.calls[i+1])
		if !filtered && matchesOwnFiles(call, briefText+"\n"+s.text, git.IsRoot(root)) {
			return OwnFilesError(call.words[0])
		}
	}
	return nil
}

// OwnFilesError explains why a search may not look into .farm/.
func OwnFilesError(search string) error {
	return fault.New("%s in the acceptance command also searches farm's own files under .farm/, and the brief there matches", search).
		WithHint("use `git grep --untracked`, name the folders to search, or add --exclude-dir=.farm --exclude-dir=.git")
}

func (s *Script) checkPrograms(root string, boundary brief.Boundary) error {
	defined := slices.Clone(shellWords)
	syntax.Walk(s.file, func(node syntax.Node) bool {
		if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
			defined = append(defined, function.Name.Value)
		}
		return true
	})
	built := false // An earlier command may have made the file.
	for _, call := range s.calls {
		name := call.words[0]
		if call.setsPath {
			return nil
		}
		if file := call.script(); file != "" && !call.optional && !built && !strings.ContainsAny(file, "*?[") {
			if err := checkFile(root, file, strings.Contains(name, "/") && file == call.resolve(name), boundary); err != nil {
				return err
			}
		}
		isProgram := name != "" && !slices.Contains(defined, name)
		if isProgram && !call.optional && !strings.Contains(name, "/") && !onPath(root, name, boundary) {
			return fault.New("the acceptance command runs %s, which is not installed", name).
				WithHint("install it or put it on PATH, or change the command")
		}
		if name == "source" || name == "." || name == "eval" || slices.Contains(call.words, "install") {
			return nil // From here on, any program may exist.
		}
		built = built || isProgram || name == "" || name == "echo" || name == "printf"
	}
	return nil
}

func checkFile(root, file string, direct bool, boundary brief.Boundary) error {
	full := file
	if !path.IsAbs(file) {
		full = filepath.Join(root, file)
	}
	if inside, ok := strings.CutPrefix(full, root+"/"); ok && boundary.Permits(inside) {
		return nil
	}
	info, err := os.Stat(full)
	switch {
	case errors.Is(err, os.ErrNotExist) && (direct || path.Ext(file) != ""): // node adds an ending itself
		return fault.New("the acceptance command runs %s, which does not exist, and which the task may not create", file).
			WithHint("correct the path (it starts from the project's root), or add it to Allowed")
	case err == nil && direct && info.Mode()&0o111 == 0:
		return fault.New("the acceptance command runs %s, which is not executable", file).WithHint("chmod +x %s", file)
	}
	return nil
}

// onPath reports whether a program is installed, or may be put on PATH by the task.
func onPath(root, name string, boundary brief.Boundary) bool {
	if _, err := exec.LookPath(name); err == nil || name == "bash" {
		return true
	}
	return slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		file := strings.TrimPrefix(filepath.Join(dir, name), root+"/")
		if filepath.IsAbs(file) {
			return false
		}
		_, err := os.Stat(filepath.Join(root, file))
		return err == nil || boundary.Permits(file)
	})
}

func isSearch(c call) bool {
	return slices.Contains([]string{"grep", "egrep", "fgrep", "rg", "ag", "ack"}, c.words[0])
}

func isRecursive(search call) bool {
	return !strings.HasSuffix(search.words[0], "grep") || slices.ContainsFunc(search.words, func(word string) bool {
		return hasLetter(word, "rR") || strings.HasSuffix(word, "-recursive")
	})
}

// matchesOwnFiles tries a search in a folder that holds nothing but farm's
// files, which settles the matter whatever its options are.
func matchesOwnFiles(c call, content string, inRepo bool) bool {
	if c.dir != "." || !isSearch(c) || !isRecursive(c) || slices.ContainsFunc(c.words, func(word string) bool {
		return word == "" || path.IsAbs(word) || strings.HasPrefix(word, "..")
	}) {
		return false
	}
	scratch, err := os.MkdirTemp("", "farm-search-")
	if err != nil {
		return false // The baseline's output is checked as well.
	}
	defer os.RemoveAll(scratch)
	own := filepath.Join(scratch, ".farm")
	err = errors.Join(os.Mkdir(own, 0o700), os.WriteFile(filepath.Join(own, "task-brief.md"), []byte(content), 0o600),
		os.WriteFile(filepath.Join(own, ".gitignore"), []byte("*\n"), 0o600))
	if inRepo { // Only there does rg honour the .gitignore.
		err = errors.Join(err, os.Mkdir(filepath.Join(scratch, ".git"), 0o700))
	}
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	search := exec.CommandContext(ctx, c.words[0], c.words[1:]...)
	search.Dir = scratch
	return search.Run() == nil
}
