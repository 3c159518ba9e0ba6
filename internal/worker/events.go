package worker

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"farm/internal/text"
)

// maxEventBytes is far above any answer of a model. Longer lines repeat whole
// histories or tool results, and nothing is decided from those.
const maxEventBytes = 2 << 20

// eventReader follows the JSON lines of pi's JSON mode, which farm's own agent writes too.
type eventReader struct {
	text.Lines
	turn Turn
	out  Output

	model      string
	stopReason string // of the last answer: earlier errors may have been retried
	errorText  string
	ended      bool
	other      lastWords
}

func newEventReader(turn Turn, out Output) *eventReader {
	r := &eventReader{turn: turn, out: out}
	r.Lines = text.Lines{Limit: maxEventBytes, Cut: r.event, Whole: func(lines []byte) {
		for line := range bytes.Lines(lines) {
			r.event(line)
		}
	}}
	return r
}

func (r *eventReader) print(format string, args ...any) {
	r.out.Print(strings.TrimRight(r.out.Masker.Clean(fmt.Sprintf(format, args...)), "\n") + "\n")
}

// brief masks before it cuts, as a cut could leave half a key unrecognised.
func (r *eventReader) brief(s string, limit int) string {
	return text.Line(r.out.Masker.Clean(s), limit)
}

func (r *eventReader) event(line []byte) {
	if !bytes.HasPrefix(line, []byte("{")) { // stderr shares the terminal
		if words := r.brief(string(line[:min(len(line), 64<<10)]), 1<<10); words != "" {
			r.other.add(words + "\n")
			r.print("%s", words)
		}
		return
	}
	field := func(path string) gjson.Result { return gjson.GetBytes(line, path) }
	switch field("type").Str {
	case "agent_start":
		r.ended = false
	case "agent_end", "agent_settled": // 0.73.1 has no agent_settled
		r.ended = !field("aborted").Bool()
	case "message_end":
		if field("message.role").Str == "assistant" {
			r.answer(field("message"))
		}
	case "tool_execution_start":
		subject := cmp.Or(field("args.command").Str, field("args.pattern").Str, field("args.path").Str)
		r.print("→ %s %s", field("toolName").Str, r.brief(subject, 300))
	case "tool_execution_end":
		if field("isError").Bool() {
			r.print("  failed: %s", r.brief(field("result.content.0.text").Str, 400))
		}
	case "auto_retry_start":
		r.print("retry %d of %d in %d ms: %s", field("attempt").Int(), field("maxAttempts").Int(), field("delayMs").Int(),
			r.brief(field("errorMessage").Str, 300))
	case "compaction_end":
		r.print("the conversation was compacted")
		if usage := field("result.usage"); usage.Exists() {
			r.out.Spent(r.usage(usage))
		}
	}
}

func (r *eventReader) answer(message gjson.Result) {
	r.stopReason, r.errorText = message.Get("stopReason").Str, r.brief(message.Get("errorMessage").Str, 500)
	if model := message.Get("model").Str; model != "" {
		r.model = r.brief(strings.TrimPrefix(message.Get("provider").Str+"/"+model, "/"), 120)
	}
	for _, part := range message.Get(`content.#(type=="text")#.text`).Array() {
		if strings.TrimSpace(part.Str) != "" {
			r.print("%s", text.Clip(r.out.Masker.Clean(part.Str), 16<<10))
		}
	}
	if r.errorText != "" {
		r.print("error: %s", r.errorText)
	}
	// A call that failed has no usage, and that is not unknown usage.
	if usage := r.usage(message.Get("usage")); !usage.Uncounted || r.stopReason != "error" && r.stopReason != "aborted" {
		r.out.Spent(usage)
	}
}

func (r *eventReader) usage(usage gjson.Result) Usage {
	cost := usage.Get("cost.total")
	spent := Usage{
		Input:  usage.Get("input").Int() + usage.Get("cacheRead").Int() + usage.Get("cacheWrite").Int(),
		Output: usage.Get("output").Int(), USD: cost.Float(),
	}
	// pi writes 0 for what it does not know. farm's own agent leaves it out, so its 0 means free.
	spent.Uncounted = spent.Input+spent.Output == 0
	spent.Unpriced = !cost.Exists() || spent.USD == 0 && r.turn.Worker.CLI == "pi"
	return spent
}

// End does not trust the exit status alone: pi exits 0 after a provider's error.
func (r *eventReader) End(exitCode int) Result {
	r.Flush()
	result := Result{Model: r.model}
	switch {
	case r.stopReason == "error":
		result.Failure = cmp.Or(r.errorText, "the provider failed")
	case exitCode != 0:
		result.Failure = r.other.explain(exitCode)
	case r.stopReason == "length":
		result.Failure = "the model's answer was cut off at its token limit"
	case r.stopReason != "stop" || !r.ended:
		result.Failure = "it ended without a final answer: " + r.other.explain(exitCode)
	}
	return result
}
