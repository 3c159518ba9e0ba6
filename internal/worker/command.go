package worker

import (
	"fmt"
	"io"
	"strings"

	"farm/internal/text"
	"farm/pairs"
)

// command is any program from the user's configuration.
type command struct{}

func (command) Check(w pairs.Worker, root string) error {
	return checkInstalled(w.Config.Command[0], root)
}

func (command) Metered(pairs.Worker) bool { return false }

func (command) Argv(turn Turn) []string {
	// One pass, so that a placeholder inside a value stays text.
	fill := strings.NewReplacer("{prompt}", turn.Prompt(), "{brief}", turn.Brief, "{model}", turn.Worker.Model, "{session}", turn.Session)
	argv := make([]string, len(turn.Worker.Config.Command))
	for i, word := range turn.Worker.Config.Command {
		argv[i] = fill.Replace(word)
	}
	return argv
}

func (command) Begin(_ Turn, out Output) (Reader, error) {
	out.Spent(Unknown)
	reader := &commandReader{}
	reader.lines = out.Masker.Filter(func(lines string) {
		out.Log(lines)
		reader.last.add(lines)
	})
	reader.Writer = io.MultiWriter(out.Screen, reader.lines)
	return reader, nil
}

type commandReader struct {
	io.Writer
	lines *text.Lines
	last  lastWords
}

func (r *commandReader) End(exitCode int) Result {
	r.lines.Flush()
	if exitCode == 0 {
		return Result{}
	}
	return Result{Failure: r.last.explain(exitCode)}
}

// lastWords keeps the end of a program's output, which tends to say why it failed.
type lastWords struct{ text string }

const lastWordsBytes = 400

func (l *lastWords) add(lines string) {
	all := l.text + lines[max(len(lines)-lastWordsBytes, 0):]
	l.text = all[max(len(all)-lastWordsBytes, 0):]
}

func (l *lastWords) explain(exitCode int) string {
	cause := fmt.Sprintf("it exited with status %d", exitCode)
	if exitCode > 128 {
		cause += fmt.Sprintf(" (signal %d)", exitCode-128)
	}
	if words := text.Line(l.text, lastWordsBytes); words != "" {
		cause += ": " + words
	}
	return cause
}
