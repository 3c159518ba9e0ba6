package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"farm/internal/text"
)

// receiptLife bounds the harm of all that a receipt does not cover, such as
// ignored files and the environment.
const receiptLife = 24 * time.Hour

// Receipts remembers green runs. A receipt is an empty file, named after the
// tree, the command and the programs that ran.
type Receipts struct {
	Dir string
	// Root is the project, from which relative programs are found.
	Root string
}

// Has reports whether script was green on tree within the last day, with the programs that it would run now.
func (r Receipts) Has(tree string, script *Script) bool {
	info, err := os.Stat(r.file(tree, script))
	return err == nil && fresh(info)
}

func fresh(info os.FileInfo) bool {
	age := time.Since(info.ModTime())
	return age > -time.Second && age < receiptLife
}

// Record leaves a receipt for a green run. Any other run takes an earlier receipt away.
func (r Receipts) Record(tree string, script *Script, state State) error {
	file := r.file(tree, script)
	if err := os.RemoveAll(file); err != nil || state != Green {
		return err
	}
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	if strings.HasSuffix(file, "0") { // One time in sixteen is often enough to tidy up.
		entries, _ := os.ReadDir(r.Dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && !fresh(info) {
				os.Remove(filepath.Join(r.Dir, entry.Name()))
			}
		}
	}
	return os.WriteFile(file, nil, 0o600)
}

func (r Receipts) file(tree string, script *Script) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "receipt 1\x00%s\x00%s\x00", tree, strings.TrimSpace(script.text))
	r.describePrograms(sum, script, true)
	return filepath.Join(r.Dir, hex.EncodeToString(sum.Sum(nil)))
}

// describePrograms writes what tells each program of a script from its replacement.
func (r Receipts) describePrograms(w io.Writer, script *Script, followScripts bool) {
	for _, c := range script.calls {
		for _, name := range slices.Compact([]string{c.words[0], c.program()[0]}) {
			if name == "" || strings.Contains(name, "/") || slices.Contains(shellWords, name) {
				continue
			}
			found, _ := exec.LookPath(name) // A program that is missing is described as such.
			describeFile(w, found)
			if name == "npx" || isPackageManager(name) {
				describeFile(w, filepath.Join(r.Root, c.dir, "node_modules", ".bin"))
			}
		}
		file := c.script()
		if file == "" {
			continue
		}
		if !path.IsAbs(file) {
			file = filepath.Join(r.Root, file)
		}
		// By content where that is cheap, as a checkout gives the same script a new time.
		content, err := text.ReadFile(file, maxScriptBytes)
		if err != nil {
			describeFile(w, file)
			continue
		}
		fmt.Fprintf(w, "%s\x00", content)
		if inner, err := Parse(content); err == nil && followScripts {
			r.describePrograms(w, inner, false)
		}
	}
}

func describeFile(w io.Writer, file string) {
	var stat unix.Stat_t
	if unix.Stat(file, &stat) == nil {
		fmt.Fprint(w, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
	}
	fmt.Fprint(w, "\x00")
}
