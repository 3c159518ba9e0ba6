// Package templates embeds the texts that farm writes for workers and orchestrators.
package templates

import "embed"

// FS holds one folder per language. Each has the same text/template files.
//
//go:embed en zh
var FS embed.FS

// Skill is the page that teaches an orchestrator to use farm.
//
//go:embed skill/SKILL.md
var Skill string
