package gate

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"farm/internal/snapshot"
	"farm/internal/text"
)

// projectFiles are those in which the steering of a command is looked for.
type projectFiles interface {
	// read returns "" for a file that is missing or no text, and so names no tool.
	read(file string) string
	// isScript is false for a file that is yet to be written, and for a compiled
	// program. Those are the task's product, not its judge.
	isScript(file string) bool
}

// sniffBytes is how far into a file a NUL makes it a compiled program.
const sniffBytes = 512

// folderFiles are on disk, below this root.
type folderFiles string

func (root folderFiles) locate(file string) string {
	if path.IsAbs(file) {
		return file
	}
	return filepath.Join(string(root), file)
}

func (root folderFiles) read(file string) string {
	content, _ := text.ReadFile(root.locate(file), 1<<20)
	return content
}

func (root folderFiles) isScript(file string) bool {
	if info, err := os.Stat(root.locate(file)); err != nil || !info.Mode().IsRegular() {
		return false
	}
	content, err := os.Open(root.locate(file))
	if err != nil {
		return false
	}
	defer content.Close()
	start := make([]byte, sniffBytes)
	n, _ := content.Read(start) // An empty file is a script.
	return !slices.Contains(start[:n], 0)
}

// treeFiles are in a store. A command may name them by their path below root.
type treeFiles struct {
	root  string
	store *snapshot.Store
	tree  string
}

func (t treeFiles) text(file string) (content string, ok bool) {
	content, err := t.store.ReadBlob(t.tree + ":" + strings.TrimPrefix(file, t.root+"/"))
	if err != nil || strings.ContainsRune(content[:min(len(content), sniffBytes)], 0) {
		return "", false
	}
	return content, true
}

func (t treeFiles) read(file string) string {
	content, _ := t.text(file)
	return text.Plain(content)
}

func (t treeFiles) isScript(file string) bool {
	_, ok := t.text(file)
	return ok
}
