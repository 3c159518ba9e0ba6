package pairs

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const wildcard = "*"

// splitSpec reads "name" or "name:model", the form of both orchestrators and
// workers. The model may hold further colons, as Ollama's do.
func splitSpec(spec string) (name, model string, ok bool) {
	name, model, hasModel := strings.Cut(width.Fold.String(spec), ":")
	name, model = strings.TrimSpace(name), strings.TrimSpace(model)
	return name, model, isName(name) && (!hasModel || isModel(model))
}

func joinSpec(name, model string) string {
	if model == "" {
		return name
	}
	return name + ":" + model
}

func isName(s string) bool {
	return isWord(s, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' })
}

func isModel(s string) bool {
	return isWord(s, func(r rune) bool {
		return unicode.IsGraphic(r) && !unicode.IsSpace(r) && !strings.ContainsRune(`=,;"'`, r)
	})
}

// isWord refuses a leading dash, which a worker would read as a flag.
func isWord(s string, allowed func(rune) bool) bool {
	return s != "" && len(s) <= 256 && s[0] != '-' && !strings.ContainsFunc(s, func(r rune) bool { return !allowed(r) })
}
