package brief

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"unicode/utf8"

	"farm/internal/fault"
	"farm/internal/text"
	"farm/templates"
)

// Fields are the values that a brief is written from.
type Fields struct {
	Task, Goal           string
	Context, Allow, Deny []string
	Accept               string
	// Lang is "en", the default, or "zh".
	Lang     string
	ReadOnly bool
	// ReportPath is relative to the project root.
	ReportPath string
}

// Render writes a brief from which Parse reads back the same goal, command and
// paths, the paths as CleanPath gives them. A value that Parse could take for
// anything else is fenced or quoted.
func Render(f Fields) (string, error) {
	if err := f.check(); err != nil {
		return "", err
	}
	page := f
	page.Task = text.Line(f.Task, maxLabelBytes)
	page.Goal = asText("", f.Goal)
	page.Context = nil
	for _, item := range f.Context {
		page.Context = append(page.Context, asText("- ", item))
	}
	page.Allow, page.Deny = asEntries(f.Allow), asEntries(f.Deny)
	page.Accept = asScript(f.Accept)
	page.ReportPath = asCode(cmp.Or(f.ReportPath, ".farm/"+page.Task+"-report.md"))
	body := execute(f.Lang, "brief.tmpl", page)
	content := body + seal(body)
	if err := checkSize(content); err != nil {
		return "", err
	}
	return content, nil
}

// Untouched tells whether content is exactly what Render wrote.
func Untouched(content string) bool {
	at := strings.LastIndex(content, sealStart)
	return at >= 0 && content[at:] == seal(content[:at])
}

const sealStart = "<!-- farm:checksum "

func seal(body string) string {
	sum := sha256.Sum256([]byte(body))
	return fmt.Sprintf("%s%x -->\n", sealStart, sum[:8])
}

func (f Fields) check() error {
	switch {
	case f.Lang != "" && f.Lang != "en" && f.Lang != "zh":
		return fault.New("there are no briefs in the language %q", f.Lang).WithHint("use --lang en or --lang zh")
	case strings.TrimSpace(f.Goal) == "":
		return fault.New("the brief has no goal").WithHint("add one, such as --goal 'Accept CRLF line ends'")
	case len(f.Allow) == 0 && !f.ReadOnly:
		return fault.New("the brief allows no path").WithHint("add one, such as --allow 'lex/**', or use --read-only")
	case len(codeLines(f.Accept)) == 0:
		return fault.New("the brief has no acceptance command").WithHint("add one, such as --accept 'go test ./lex/'")
	case strings.Contains(f.Accept, "\r"):
		return fault.New("the acceptance command holds a carriage return").WithHint(`end its lines with LF, or write $'\r'`)
	}
	for _, value := range slices.Concat([]string{f.Goal, f.Accept}, f.Context, f.Allow, f.Deny) {
		if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
			return fault.New("%q is not UTF-8 text", excerpt(value)).WithHint("remove the stray bytes")
		}
	}
	for _, entry := range slices.Concat(f.Allow, f.Deny) {
		// Only Parse knows the root, so any absolute path is let through to it.
		if _, err := CleanPath(entry, "/"); err != nil {
			return err
		}
	}
	return nil
}

// asText leaves a line as it is if a parser would take it for mere text.
func asText(bullet, value string) string {
	value = strings.TrimPrefix(normalize(" "+value), " ")
	written := bullet + value
	if !strings.Contains(value, "\n") && !strings.HasPrefix(written, "#") {
		doc, err := outline("## Goal\n" + written)
		if err == nil && len(doc.sections) == 2 {
			if goal, err := doc.goal(); err == nil && goal == written {
				return written
			}
		}
	}
	return fence("text", value)
}

// asEntries puts paths in backticks, or in quotes where that would not read
// back the same in every project.
func asEntries(paths []string) []string {
	var entries []string
	afterFolder := false
	for _, entry := range paths {
		written := entry
		if afterFolder && isShortName(entry) {
			written = "./" + entry
		}
		afterFolder = afterFolder || strings.Contains(entry, "/")
		written = "`" + written + "`"
		var list pathList
		list.readEntry(written, allowKind)
		if strings.ContainsAny(entry, "` ") || strconv.Quote(entry) != `"`+entry+`"` || !slices.Equal(list.allow, []string{entry}) || len(list.unenforced) > 0 {
			written = strconv.Quote(entry)
		}
		entries = append(entries, written)
	}
	return entries
}

func asScript(script string) string {
	var list commandList
	list.readFence(line{text: script, info: "bash"}, "")
	if slices.Equal(list.commands, []string{script}) {
		return fence("bash", script)
	}
	return fence("bash "+verbatim, script)
}

// asCode shows a path on one line, whatever it holds.
func asCode(path string) string {
	if quoted := strconv.Quote(path); strings.Contains(path, "`") || quoted != `"`+path+`"` {
		return quoted
	}
	return "`" + path + "`"
}

var english, chinese = parseTemplates("en"), parseTemplates("zh")

func parseTemplates(lang string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.ParseFS(templates.FS, lang+"/*.tmpl"))
	})
}

func execute(lang, name string, data any) string {
	set := english
	if lang == "zh" {
		set = chinese
	}
	var out strings.Builder
	if err := set().ExecuteTemplate(&out, name, data); err != nil {
		panic(err) // the templates are embedded, so no input can cause this
	}
	return out.String()
}
