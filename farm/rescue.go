package farm

import (
	"regexp"
	"strings"
	"time"
	"unicode"

	"farm/internal/fault"
	"farm/internal/text"
	"farm/internal/worker"
)

// RescueRequest asks to answer a prompt at which a worker waits.
type RescueRequest struct {
	Task    string `arg:"" predictor:"task" help:"Name of the task." json:"-"`
	Pattern string `required:"" placeholder:"RE" help:"The prompt, as a regular expression. It must be on the screen now." json:"pattern"`
	Reply   string `required:"" placeholder:"TEXT" help:"One line to type, before Enter." json:"reply"`
	Yes     bool   `help:"Really type it. Without this, only show what would be answered." json:"yes"`
}

// Rescue is what was, or would be, answered.
type Rescue struct {
	Task    string `json:"task"`
	Matched string `json:"matched"`
	Reply   string `json:"reply"`
	Sent    bool   `json:"sent"`
}

// Rescue answers one waiting prompt.
func (p Project) Rescue(q RescueRequest) (Rescue, error) {
	if _, err := compilePattern(q.Pattern); err != nil {
		return Rescue{}, err
	}
	if strings.ContainsFunc(q.Reply, unicode.IsControl) || len(q.Reply) > 1000 {
		return Rescue{}, fault.New("the reply must be one line of at most 1000 bytes, without control keys").WithHint("`farm send` takes any text")
	}
	if err := checkTaskName(q.Task); err != nil {
		return Rescue{}, err
	}
	runs, err := p.liveRuns(q.Task)
	if err != nil {
		return Rescue{}, err
	}
	answer, err := runs[0].ask(request{Op: opRescue, Rescue: &q})
	return Rescue{Task: q.Task, Matched: answer.Text, Reply: q.Reply, Sent: q.Yes}, err
}

func compilePattern(pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fault.New("%v", err).WithHint("patterns have Go's syntax; put a backslash before [ ] ( ) ? and *")
	}
	return regexp.Compile("(?m)" + pattern)
}

// rescueCoolDown keeps a loop of rescues from answering a question that nobody has read.
const rescueCoolDown = 30 * time.Second

// rescue is the supervisor's side of Rescue.
func (s *supervisor) rescue(q RescueRequest) reply {
	s.rescuing.Lock()
	defer s.rescuing.Unlock()
	s.mu.Lock()
	last, attach := s.rescued, s.command("attach")
	s.mu.Unlock()
	pattern, err := compilePattern(q.Pattern)
	if err != nil {
		return reply{Refusal: fault.From(err)}
	}
	screen, running := s.terminal.Screen()
	screen = s.masker.Clean(screen)
	prompt := waitingPrompt(screen)
	matched := lastMatch(pattern, prompt)
	var refusal *fault.Error
	switch {
	case s.watching.Load() || worker.ShowsDialog(screen):
		refusal = fault.New("an agent's own questions are its user's to answer").WithHint("answer in its pane; outside herdr, `%s` leads there", attach)
	case !running || matched == "" || !pattern.MatchString(s.masker.Clean(s.terminal.Unanswered())):
		refusal = fault.New("no waiting prompt on the screen matches %q", q.Pattern).WithHint("only the last line with words counts; `farm peek` shows the screen")
	case s.terminal.HidesInput() || regexp.MustCompile(`(?i)pass(word|phrase|code)|\bpin\b|secret|token|api.?key|密码|口令`).MatchString(prompt):
		refusal = fault.New("this asks for a password or a key").WithHint("type it yourself, through `%s`", attach)
	case time.Since(last) < rescueCoolDown:
		refusal = fault.New("a prompt was answered less than %s ago", rescueCoolDown).WithHint("try again in %s", time.Until(last.Add(rescueCoolDown)).Round(time.Second))
	case q.Yes:
		s.rescued = time.Now()
		s.remark(Noted, "rescue answered %q with %q", text.Line(matched, 100), text.Line(q.Reply, 50))
		if err := s.terminal.Type([]byte(q.Reply + "\r")); err != nil {
			refusal = fault.From(err)
		}
	}
	return reply{Text: matched, Refusal: refusal}
}

// waitingPrompt is the end of a screen, from its last line that has a word. An
// earlier question is not the one that a reply would answer.
func waitingPrompt(screen string) string {
	word := max(strings.LastIndexFunc(screen, unicode.IsLetter), 0)
	return screen[strings.LastIndexByte(screen[:word], '\n')+1:]
}

// lastMatch returns the last line of text in which a match of pattern starts, or "".
func lastMatch(pattern *regexp.Regexp, lines string) string {
	matches := pattern.FindAllStringIndex(lines, -1)
	if len(matches) == 0 {
		return ""
	}
	start := matches[len(matches)-1][0]
	line, _, _ := strings.Cut(lines[strings.LastIndexByte(lines[:start], '\n')+1:], "\n")
	return text.Line(line, 300)
}
