package web

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"farm/farm"
	"farm/internal/secret"
	"farm/internal/text"
)

const (
	diffPageLines = 500
	diffLineBytes = 2 << 10
	diffFiles     = 500
)

// diffPart has up to Step lines of a diff of Size lines, from line At on.
type diffPart struct {
	Files part[*diffFile] `json:"files"`
	// Ignored lists guarded files that changed, whose content is never shown.
	Ignored []string   `json:"ignored"`
	Lines   []diffLine `json:"lines"`
	At      int        `json:"at"`
	Step    int        `json:"step"`
	Size    int        `json:"size"`
}

type diffFile struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// At is the number of its heading among the diff's lines.
	At int `json:"at"`
}

type diffLine struct {
	// Kind is file, note, hunk, added, removed or kept.
	Kind string    `json:"kind"`
	Text string    `json:"text,omitempty"`
	Old  int       `json:"old,omitempty"`
	New  int       `json:"new,omitempty"`
	File *diffFile `json:"file,omitempty"`
}

func diff(run *farm.Run, q query) (diffPart, error) {
	at, badPlace := q.number("at", 0)
	n, badRound := q.number("round", 0)
	if err := cmp.Or(badPlace, badRound); err != nil {
		return diffPart{}, err
	}
	var round *int
	if q.Get("round") != "" {
		round = &n
	}
	reader := newDiffReader(run.Masker(), at)
	ignored, err := run.RecordedDiff(round, &reader.Lines)
	reader.page.Files, reader.page.Ignored = firstOf(reader.files, diffFiles), ignored
	return reader.page, err
}

// diffReader takes git's patch as it streams by, and keeps one page of it.
type diffReader struct {
	text.Lines
	masker secret.Masker
	page   diffPart
	files  []*diffFile

	inHunk           bool
	nextOld, nextNew int
}

func newDiffReader(masker secret.Masker, at int) *diffReader {
	r := &diffReader{masker: masker, page: diffPart{Lines: []diffLine{}, At: at, Step: diffPageLines}}
	r.Lines = text.Lines{
		Limit: 64 << 10,
		Whole: func(lines []byte) {
			for line := range bytes.Lines(lines) {
				r.read(string(line[:len(line)-1]))
			}
		},
		// The cut may have gone through a secret. The padding keeps that end from being shown.
		Cut: func(start []byte) { r.read(string(start) + strings.Repeat(" ", diffLineBytes)) },
	}
	return r
}

func (r *diffReader) read(line string) {
	if names, starts := strings.CutPrefix(line, "diff --git "); starts {
		// The two names are alike, but for a rename, which names the file again.
		file := &diffFile{Path: r.visible(strings.TrimPrefix(unquoted(names[len(names)/2+1:]), "b/")), At: r.page.Size}
		r.files, r.inHunk = append(r.files, file), false
		r.add(diffLine{Kind: "file", File: file})
		return
	}
	switch file := r.files[len(r.files)-1]; {
	case strings.HasPrefix(line, "@@ "):
		_, after, _ := strings.Cut(line, " +")
		_, _ = fmt.Sscanf(line, "@@ -%d", &r.nextOld) // git always writes both numbers.
		_, _ = fmt.Sscanf(after, "%d", &r.nextNew)
		r.inHunk = true
		r.add(diffLine{Kind: "hunk", Text: line})
	case !r.inHunk && strings.HasPrefix(line, "rename to "):
		file.Path = r.visible(unquoted(strings.TrimPrefix(line, "rename to ")))
	case !r.inHunk && (strings.HasPrefix(line, "index ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
	case !r.inHunk || strings.HasPrefix(line, `\`):
		r.add(diffLine{Kind: "note", Text: line})
	case strings.HasPrefix(line, "+"):
		r.add(diffLine{Kind: "added", Text: line[1:], New: r.nextNew})
		file.Added, r.nextNew = file.Added+1, r.nextNew+1
	case strings.HasPrefix(line, "-"):
		r.add(diffLine{Kind: "removed", Text: line[1:], Old: r.nextOld})
		file.Removed, r.nextOld = file.Removed+1, r.nextOld+1
	default:
		r.add(diffLine{Kind: "kept", Text: strings.TrimPrefix(line, " "), Old: r.nextOld, New: r.nextNew})
		r.nextOld, r.nextNew = r.nextOld+1, r.nextNew+1
	}
}

func (r *diffReader) add(line diffLine) {
	place := r.page.Size - r.page.At
	if r.page.Size++; place < 0 || place >= diffPageLines {
		return
	}
	if place == 0 && line.File == nil { // A page that starts within a file says which.
		r.page.Lines = append(r.page.Lines, diffLine{Kind: "file", File: r.files[len(r.files)-1]})
	}
	line.Text = text.Clip(r.visible(line.Text), diffLineBytes)
	r.page.Lines = append(r.page.Lines, line)
}

// visible masks a line, and spells out its control codes: they are part of the work under review.
func (r *diffReader) visible(line string) string {
	if clean := r.masker.Clean(line); clean != text.Plain(line) {
		return strings.TrimSuffix(clean, "\n")
	}
	var shown strings.Builder
	for _, c := range line {
		if c != '\t' && (unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c)) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		} else {
			shown.WriteRune(c)
		}
	}
	return shown.String()
}

// unquoted reads a name that git may have quoted.
func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && strings.HasPrefix(name, `"`) {
		return plain
	}
	return name
}
