package farm

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"farm/brief"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/text"
)

// BriefRequest is a brief given as flags.
type BriefRequest struct {
	Task     string   `arg:"" predictor:"task" help:"Name of the task: a-z, 0-9, _ and -."`
	Goal     string   `group:"Brief" help:"What is to be done."`
	Context  []string `group:"Brief" sep:"none" help:"Something that the worker should know. Repeats."`
	Allow    []string `group:"Brief" sep:"none" placeholder:"PATH" help:"A path or glob that may change. Repeats."`
	Deny     []string `group:"Brief" sep:"none" placeholder:"PATH" help:"A path or glob that must not change. Repeats."`
	Accept   string   `group:"Brief" placeholder:"CMD" help:"The bash command that must exit 0."`
	Lang     string   `group:"Brief" enum:"en,zh" default:"en" help:"Language of the brief: en or zh."`
	ReadOnly bool     `group:"Brief" help:"An audit: nothing may change, and the result is the report."`
	Force    bool     `group:"Brief" help:"Overwrite a brief that was written by hand, or accept one that was edited during an open run."`
}

// given reports whether the flags describe a brief, and do not just name one.
func (q BriefRequest) given() bool {
	return q.Goal != "" || q.Accept != "" || len(q.Context)+len(q.Allow)+len(q.Deny) > 0
}

// Missing lists the flags that a brief cannot do without, and that are not set.
func (q BriefRequest) Missing() []string {
	var missing []string
	if strings.TrimSpace(q.Goal) == "" {
		missing = append(missing, "--goal")
	}
	if len(q.Allow) == 0 && !q.ReadOnly {
		missing = append(missing, "--allow")
	}
	if strings.TrimSpace(q.Accept) == "" {
		missing = append(missing, "--accept")
	}
	return missing
}

const exampleFlags = `--goal 'Accept CRLF line ends' --allow 'lex/**' --accept 'go test ./lex/'`

// renderBrief makes the brief that the flags describe, and writes nothing.
func (p Project) renderBrief(q BriefRequest) (brief.Brief, error) {
	if missing := q.Missing(); len(missing) > 0 {
		return brief.Brief{}, fault.New("the brief lacks %s", strings.Join(missing, " and ")).WithHint("for example: %s", exampleFlags)
	}
	fields := brief.Fields{
		Task: q.Task, Goal: q.Goal, Context: q.Context, Accept: q.Accept, Lang: cmp.Or(q.Lang, "en"),
		ReadOnly: q.ReadOnly, ReportPath: reportFile(q.Task),
	}
	var err error
	if fields.Allow, err = p.cleanPaths(q.Allow); err != nil {
		return brief.Brief{}, err
	}
	if fields.Deny, err = p.cleanPaths(q.Deny); err != nil {
		return brief.Brief{}, err
	}
	rendered, err := brief.Render(fields)
	if err != nil {
		return brief.Brief{}, err
	}
	existing, err := text.ReadFile(filepath.Join(p.Root, briefFile(q.Task)), brief.MaxBytes)
	if !q.Force && !errors.Is(err, fs.ErrNotExist) && !brief.Untouched(existing) {
		return brief.Brief{}, fault.New("%s was written or edited by hand", briefFile(q.Task)).
			WithHint("`farm dispatch %s` uses it as it is; --force overwrites it", q.Task)
	}
	return brief.Parse(rendered, brief.Options{Root: p.Root, ReadOnly: q.ReadOnly})
}

func (p Project) cleanPaths(entries []string) ([]string, error) {
	cleaned := make([]string, len(entries))
	for i, entry := range entries {
		var err error
		if cleaned[i], err = brief.CleanPath(entry, p.Root); err != nil {
			return nil, err
		}
	}
	return cleaned, nil
}

// findBrief returns the brief of the flags, or else the one in the task's file.
func (p Project) findBrief(q BriefRequest, named string) (brief.Brief, error) {
	if named != "" {
		return brief.Read(named, brief.Options{Root: p.Root, ReadOnly: q.ReadOnly})
	}
	if q.given() {
		return p.renderBrief(q)
	}
	file := filepath.Join(p.Root, briefFile(q.Task))
	found, err := brief.Read(file, brief.Options{Root: p.Root, ReadOnly: q.ReadOnly})
	if errors.Is(err, fs.ErrNotExist) {
		return found, fault.New("there is no brief at %s", briefFile(q.Task)).
			WithHint("write one there, or give it as flags: farm dispatch %s %s", q.Task, exampleFlags)
	}
	last, lastErr := p.Latest(q.Task)
	switch {
	case lastErr != nil:
	case err != nil && last.ReadOnly && !q.ReadOnly:
		err = fault.New("%v", err).WithHint("the task's last run had --read-only")
	case err == nil && !q.Force && !last.live && last.Worktree == nil && (!last.settled() || last.handedOver()) && found.Text != last.Brief.Text:
		// No supervisor was there to put the frozen brief back.
		err = fault.New("%s was edited while the last run was open, perhaps by its worker", briefFile(q.Task)).
			WithHint("if the edit is yours, add --force; `%s` puts the frozen brief back", last.command("stop"))
	}
	return found, err
}

// BriefSummary is a brief as farm reads it.
type BriefSummary struct {
	Task   string   `json:"task"`
	Brief  string   `json:"brief"`
	Goal   string   `json:"goal"`
	Allow  []string `json:"allow"`
	Deny   []string `json:"deny"`
	Accept string   `json:"accept"`
}

func summarize(task string, b brief.Brief) BriefSummary {
	return BriefSummary{
		Task: task, Brief: briefFile(task), Goal: b.Goal, Accept: b.Accept,
		Allow: append([]string{}, b.Boundary.Allow...), Deny: append([]string{}, b.Boundary.Deny...),
	}
}

// WriteBrief writes the brief that the flags describe.
func (p Project) WriteBrief(q BriefRequest) (BriefSummary, error) {
	if err := checkTaskName(q.Task); err != nil {
		return BriefSummary{}, err
	}
	rendered, err := p.renderBrief(q)
	if err != nil {
		return BriefSummary{}, err
	}
	if _, err := gate.Parse(rendered.Accept); err != nil {
		return BriefSummary{}, err
	}
	return summarize(q.Task, rendered), writeOwnFile(p.Root, briefFile(q.Task), rendered.Text)
}
