package forum

import (
	"os"
	"regexp"
	"strings"
)

const localPath = "[local path]"

// WithoutLocalPaths makes the paths inside roots relative, and hides this machine's other absolute paths.
func WithoutLocalPaths(s string, roots ...string) string {
	// Where a text was cut, the end of a path may be left without its start.
	s = regexp.MustCompile(` … \S*/\S*`).ReplaceAllLiteralString(s, " … ")
	for _, root := range roots {
		s = replaceFolder(s, root, "", ".")
	}
	s = replaceFolder(s, os.Getenv("HOME"), "~/", "~") // Unlike the paths below, it may have spaces.
	absolute := regexp.MustCompile(startOfPath + `(~|/[\pL\pN_.-]+)(/[^\s'"` + "`" + `:;,()<>\[\]]*)?`)
	return absolute.ReplaceAllStringFunc(s, func(match string) string {
		parts := absolute.FindStringSubmatch(match)
		before, top, rest := parts[1], parts[2], parts[3]
		// A route such as /api/users names no folder here, and is what others need to know.
		if _, err := os.Lstat(top); err == nil && strings.Trim(top, "/.") != "" || top == "~" && rest != "" {
			return before + localPath
		}
		return match
	})
}

// startOfPath matches what may stand before an absolute path: not a URL's host or a relative path, but a flag such as -I.
const startOfPath = `((?:^|[^\pL\pN_./*~-])(?:file://|-[A-Za-z])?)`

// replaceFolder puts prefix for a folder at the start of a path, and alone for the folder itself.
func replaceFolder(s, folder, prefix, alone string) string {
	if len(folder) <= len("/") {
		return s
	}
	pattern := startOfPath + regexp.QuoteMeta(folder)
	s = regexp.MustCompile(pattern+"/").ReplaceAllString(s, "${1}"+prefix)
	return regexp.MustCompile(pattern+`($|[^\pL\pN_-])`).ReplaceAllString(s, "${1}"+alone+"${2}")
}
