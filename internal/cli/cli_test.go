package cli

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, command := range kong.Must(&commands{}).Model.Leaves(true) {
		if !strings.Contains(command.Detail, "Example:\n\n  ") {
			t.Errorf("%s has none", command.Path())
		}
	}
}
