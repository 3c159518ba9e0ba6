// Package templates embeds the texts that farm writes for a worker.
package templates

import "embed"

// FS holds one folder per language. Each has the same text/template files.
//
//go:embed en zh
var FS embed.FS
