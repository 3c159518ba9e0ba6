package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"farm/internal/text"
)

const maxFileBytes = 8 << 20

func (w *workspace) read(_ context.Context, args gjson.Result) (string, error) {
	p, err := w.readable(args.Get("path").Str)
	if err != nil {
		return "", err
	}
	content, err := p.load()
	if err != nil {
		return "", err
	}
	return page(content, max(int(args.Get("offset").Int()), 1), int(args.Get("limit").Int()))
}

// page returns at most limit lines from line first on, or as many as fit, and
// says how to get the rest.
func page(content string, first, limit int) (string, error) {
	lines := slices.Collect(strings.Lines(content))
	if first > max(len(lines), 1) {
		return "", fmt.Errorf("offset %d is past the end: there are %d lines", first, len(lines))
	}
	var shown strings.Builder
	for i, line := range lines[first-1:] {
		line = text.Clip(line, maxOutputBytes)
		if (limit > 0 && i == limit) || shown.Len()+len(line) > maxOutputBytes {
			fmt.Fprintf(&shown, "\n[Lines %d-%d of %d. Use offset=%d for more.]", first, first+i-1, len(lines), first+i)
			break
		}
		shown.WriteString(line)
	}
	return shown.String(), nil
}

func (w *workspace) write(_ context.Context, args gjson.Result) (string, error) {
	p, err := w.writable(args.Get("path").Str)
	if err != nil {
		return "", err
	}
	content := args.Get("content").Str
	if err := p.store(content); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(content), p.name), nil
}

func (w *workspace) edit(_ context.Context, args gjson.Result) (string, error) {
	p, err := w.writable(args.Get("path").Str)
	if err != nil {
		return "", err
	}
	content, err := p.load()
	if err != nil {
		return "", err
	}
	edited, err := replaceOnce(content, args.Get("oldText").Str, args.Get("newText").Str)
	if err != nil {
		return "", err
	}
	if err := p.store(edited); err != nil {
		return "", err
	}
	return fmt.Sprintf("Edited %s.", p.name), nil
}

func replaceOnce(content, oldText, newText string) (string, error) {
	if oldText == "" {
		return "", errors.New("oldText is empty; use write to create a file")
	}
	// Models write LF whatever the file has. The file's own line ends are kept.
	crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
	if strings.Contains(content, "\r\n") && strings.Contains(content, crlf.Replace(oldText)) {
		oldText, newText = crlf.Replace(oldText), crlf.Replace(newText)
	}
	switch count := strings.Count(content, oldText); {
	case count == 0:
		return "", errors.New("oldText is not in the file; read the file and copy the text exactly, with its indentation")
	case count > 1:
		return "", fmt.Errorf("oldText occurs %d times; include more of the lines around it", count)
	case oldText == newText:
		return "", errors.New("oldText and newText are the same, so nothing changed")
	}
	return strings.Replace(content, oldText, newText, 1), nil
}

// load returns a text file's bytes as they are, or a folder's entries.
func (p place) load() (string, error) {
	root, err := os.OpenRoot(p.folder)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Stat(p.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s does not exist; read a folder to see its files", p.name)
	case err != nil:
		return "", err
	case info.IsDir():
		return listFolder(root, p.name)
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", p.name)
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("%s is larger than %d MiB; use search or bash", p.name, maxFileBytes>>20)
	}
	data, err := root.ReadFile(p.name)
	if slices.Contains(data, 0) {
		return "", fmt.Errorf("%s is not a text file", p.name)
	}
	return string(data), err
}

func listFolder(root *os.Root, name string) (string, error) {
	entries, err := fs.ReadDir(root.FS(), name)
	var list strings.Builder
	for _, entry := range entries {
		list.WriteString(entry.Name())
		if entry.IsDir() {
			list.WriteByte('/')
		}
		list.WriteByte('\n')
	}
	return list.String(), err
}

// store writes in place, which keeps the mode of a file that exists.
func (p place) store(content string) error {
	// A worker may have deleted the report's folder.
	if err := os.MkdirAll(p.folder, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(p.folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	// Opening a named pipe would wait for ever.
	if info, err := root.Stat(p.name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", p.name)
	}
	if err := root.MkdirAll(filepath.Dir(p.name), 0o777); err != nil {
		return err
	}
	return root.WriteFile(p.name, []byte(content), 0o666)
}
