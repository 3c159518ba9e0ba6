package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const referenceHead = `# Commands

This page is generated from the command line: ` + "`go test ./internal/cli -update`" + `. Every command takes these flags.

`

func TestReferenceIsCurrent(t *testing.T) {
	model := kong.Must(&commands{}).Model
	var page strings.Builder
	page.WriteString(referenceHead + describeValues(model.Node))
	for _, command := range model.Leaves(true) {
		about, examples, found := strings.Cut(command.Detail, "Example:\n\n  ")
		if !found {
			t.Errorf("%s has no example", command.Path())
		}
		fmt.Fprintf(&page, "## farm %s\n\n%s\n\n%s%s```sh\n%s\n```\n\n",
			command.Path(), command.Help, about, describeValues(command), strings.ReplaceAll(examples, "\n  ", "\n"))
	}
	const file = "../../docs/commands.md"
	want := strings.TrimSuffix(page.String(), "\n")
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(file); string(got) != want {
		t.Errorf("%s is out of date (%v): run this test with -update", file, err)
	}
}

// describeValues is a table of a command's arguments and flags, with those of its group.
func describeValues(command *kong.Node) string {
	var rows strings.Builder
	row := func(form, help string) {
		fmt.Fprintln(&rows, "|", strings.ReplaceAll("`"+form+"`", "|", `\|`), "|", strings.ReplaceAll(help, "|", `\|`), "|")
	}
	for _, argument := range command.Positional {
		row(argument.Summary(), argument.Help)
	}
	for node := command; node == command || node != nil && node.Parent != nil; node = node.Parent {
		for _, flag := range node.Flags {
			if !flag.Hidden {
				row(flag.String(), flag.Help)
			}
		}
	}
	if rows.Len() == 0 {
		return ""
	}
	return "| argument | meaning |\n|---|---|\n" + rows.String() + "\n"
}
