// Package brief reads and writes what farm and a worker say to each other:
// briefs, corrections and reports. It also matches paths against a boundary.
//
// A hand-written brief is read in three steps: its text is cut into lines and
// fences, labels group those into sections, and the sections yield the goal,
// the paths and the commands. What cannot be enforced is named, and what is
// ambiguous is refused.
package brief

import (
	"fmt"
	"strings"

	"farm/internal/fault"
	"farm/internal/text"
)

// MaxBytes is the size of the largest brief or report.
const MaxBytes = 1 << 20

// Brief is a task as farm understood it.
type Brief struct {
	Title    string   `json:"title"`
	Goal     string   `json:"goal"`
	Boundary Boundary `json:"boundary"`
	// Accept is one bash script.
	Accept string `json:"accept"`
	// Lang is "en" or "zh", after the label of the goal.
	Lang string `json:"lang"`
	// Unenforced quotes what the boundary and the acceptance section ask for
	// in words that farm cannot check.
	Unenforced []string `json:"unenforced,omitempty"`
	// HasStop tells that the brief has stop conditions of its own.
	HasStop bool `json:"has_stop"`
	// Text is the whole brief, with LF line ends.
	Text string `json:"text"`
}

// Options say where and how a brief is to be used.
type Options struct {
	// Root is the project's absolute path.
	Root string
	// ReadOnly lifts the need for an allowed path.
	ReadOnly bool
}

// Read parses the brief in a file.
func Read(path string, opts Options) (Brief, error) {
	content, err := text.ReadFile(path, MaxBytes)
	if err != nil {
		return Brief{}, err
	}
	brief, err := Parse(content, opts)
	if err != nil {
		return Brief{}, fmt.Errorf("%s: %w", path, err)
	}
	return brief, nil
}

// Parse reads a brief, or refuses it with the line and a corrected example.
func Parse(content string, opts Options) (Brief, error) {
	if err := checkSize(content); err != nil {
		return Brief{}, err
	}
	content = normalize(content)
	doc, err := outline(content)
	if err != nil {
		return Brief{}, err
	}
	goal, err := doc.goal()
	if err != nil {
		return Brief{}, err
	}
	boundary, prose, err := doc.boundary(opts)
	if err != nil {
		return Brief{}, err
	}
	accept, unchecked, err := doc.acceptance()
	if err != nil {
		return Brief{}, err
	}
	return Brief{
		Title:      doc.title,
		Goal:       goal,
		Boundary:   boundary,
		Accept:     accept,
		Lang:       doc.lang,
		Unenforced: excerpts(append(prose, unchecked...)),
		HasStop:    len(doc.find(stopKind)) > 0,
		Text:       content,
	}, nil
}

func checkSize(content string) error {
	if len(content) > MaxBytes {
		return fault.New("the brief has %d bytes, and the limit is %d KiB", len(content), MaxBytes>>10).
			WithHint("move long material into files, and name them under Context")
	}
	return nil
}

// normalize gives text that came from no file the form that text.ReadFile gives.
func normalize(content string) string {
	content = strings.ToValidUTF8(strings.TrimPrefix(content, "\uFEFF"), "\uFFFD")
	return strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\r", "\n")
}

func (d document) goal() (string, error) {
	sections, _ := preferred(d.find(goalKind))
	if len(sections) == 0 {
		return "", d.refuse(0, "the brief has no goal", goalExample)
	}
	goal := sections[0].content()
	if strings.TrimSpace(goal) == "" {
		return "", d.refuse(sections[0].number, "the goal is empty", goalExample)
	}
	if first := sections[0].lines[0]; !first.fenced && isPlaceholder(goal) {
		return "", d.refuse(first.number, "the goal is still a placeholder", goalExample)
	}
	return goal, nil
}

func excerpts(entries []string) []string {
	var short []string
	for _, entry := range entries {
		short = append(short, excerpt(entry))
	}
	return unique(short)
}

func excerpt(s string) string { return text.Line(s, 160) }

func unique(values []string) []string {
	var kept []string
	seen := map[string]bool{"": true}
	for _, value := range values {
		if !seen[value] {
			seen[value] = true
			kept = append(kept, value)
		}
	}
	return kept
}
