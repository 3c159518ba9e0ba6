package text

import "strings"

// ShellWords quotes words so that sh, bash, zsh and fish all read them back as they are.
func ShellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !strings.ContainsRune(bareRunes, r) }) {
			// fish reads a backslash inside single quotes as an escape, so that goes outside too.
			quoted[i] = "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(word) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

const bareRunes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@"
