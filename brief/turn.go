package brief

import (
	"cmp"
	"strings"
)

// Turn is what farm knows about a worker's turn, beyond the brief.
type Turn struct {
	// ReportPath is absolute.
	ReportPath         string
	RelativeReportPath string
	// Protected files steer the acceptance command, and must not change.
	Protected []string
	ReadOnly  bool
	// Extra paths were allowed after the brief was frozen.
	Extra []string
	// Decisions of a forum thread are already quoted.
	Decisions string
}

// Cause is why a gate was red.
type Cause int

// The causes of a correction.
const (
	Red Cause = iota
	TimedOut
	NoTests
	// Holdout keeps the command and its output from the worker.
	Holdout
	// Strayed, Conflicted and Together arise only in a worktree.
	Strayed
	Conflicted
	Together
)

// Failure is a red gate.
type Failure struct {
	Round, Rounds int
	Changed       []string
	Command       string
	ExitCode      int
	// Output is already bounded and plain.
	Output string
	Cause  Cause
	// Paths are the files that strayed or conflicted.
	Paths []string
}

// Prompt is the one line that starts a worker. Its first word is no command of
// any agent, and no punctuation clings to the path.
func Prompt(absoluteBriefPath string) string {
	if strings.ContainsAny(absoluteBriefPath, "\r\n") {
		absoluteBriefPath = asCode(absoluteBriefPath)
	}
	return "Read the brief at " + absoluteBriefPath + " and do what it says."
}

// Instructions is what a worker reads on its first turn: the brief, followed
// by whatever it leaves unsaid.
func (b Brief) Instructions(t Turn) string {
	var parts []string
	if t.Decisions != "" {
		parts = append(parts, execute(b.Lang, "decisions", strings.TrimSuffix(t.Decisions, "\n")))
	}
	if len(t.Extra) > 0 {
		parts = append(parts, execute(b.Lang, "extra", asCodes(t.Extra)))
	}
	if len(t.Protected) > 0 {
		parts = append(parts, execute(b.Lang, "protected", asCodes(t.Protected)))
	}
	if !b.explainsReport(t) {
		parts = append(parts, execute(b.Lang, "report", asCode(cmp.Or(t.ReportPath, t.RelativeReportPath))))
	}
	if !b.HasStop {
		parts = append(parts, execute(b.Lang, "stop", nil))
	}
	if t.ReadOnly {
		if rule := execute(b.Lang, "read-only", nil); !strings.Contains(b.Text, rule) {
			parts = append(parts, rule)
		}
	}
	if len(parts) == 0 {
		return b.Text
	}
	return strings.TrimSuffix(b.Text, "\n") + "\n\n" + strings.Join(parts, "\n\n") + "\n"
}

// explainsReport tells whether the brief has this turn's report path and the
// status line. The relative path does not count as the end of another one,
// which would lead a worker out of its worktree.
func (b Brief) explainsReport(t Turn) bool {
	hasPath := t.ReportPath != "" && strings.Contains(b.Text, t.ReportPath) ||
		t.RelativeReportPath != "" && strings.Count(b.Text, t.RelativeReportPath) > strings.Count(b.Text, "/"+t.RelativeReportPath)
	return hasPath && statusLabels.in(b.Text) && phrases("done").in(b.Text) && phrases("blocked").in(b.Text)
}

const maxChangedShown = 40

// Correction is what a worker reads after a red gate. It needs no earlier
// conversation.
func (b Brief) Correction(t Turn, f Failure) string {
	shown := f.Changed[:min(len(f.Changed), maxChangedShown)]
	page := map[string]any{
		"Round":        f.Round,
		"Rounds":       f.Rounds,
		"Holdout":      f.Cause == Holdout,
		"TimedOut":     f.Cause == TimedOut,
		"NoTests":      f.Cause == NoTests,
		"Strayed":      f.Cause == Strayed,
		"Conflicted":   f.Cause == Conflicted,
		"Together":     f.Cause == Together,
		"Paths":        asCodes(f.Paths[:min(len(f.Paths), maxChangedShown)]),
		"ExitCode":     f.ExitCode,
		"Command":      fence("bash", f.Command),
		"Changed":      asCodes(shown),
		"More":         len(f.Changed) - len(shown),
		"Instructions": b.Instructions(t),
	}
	if strings.TrimSpace(f.Output) != "" {
		page["Output"] = fence("text", strings.TrimRight(f.Output, "\n"))
	}
	return execute(b.Lang, "correction.tmpl", page)
}

func asCodes(paths []string) []string {
	var codes []string
	for _, path := range paths {
		codes = append(codes, asCode(path))
	}
	return codes
}
