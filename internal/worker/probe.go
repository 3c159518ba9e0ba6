package worker

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"farm/internal/fault"
	"farm/internal/text"
)

func probe(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput() // pi 0.73.1 answers on stderr.
	return text.Plain(string(out)), err
}

// Version starts an agent CLI to ask for its version.
func Version(ctx context.Context, cli string) (string, error) {
	out, err := probe(ctx, cli, "--version")
	if err == nil {
		return text.Line(out, 80), nil
	}
	failure := fault.New("`%s --version` failed (%v): %s", cli, err, text.Line(out, 300))
	if cli == "pi" {
		return "", failure.WithHint("pi needs Node 22.19 or later")
	}
	return "", failure.WithHint("install it again")
}

// PiModels lists, as provider/id, the models that pi has a key for.
func PiModels(ctx context.Context) []string {
	out, _ := probe(ctx, "pi", "--list-models") // Version reports a pi that does not start.
	var models []string
	inTable := false
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) > 2 && inTable {
			models = append(models, fields[0]+"/"+fields[1])
		} else if len(fields) > 2 {
			inTable = fields[0] == "provider" && fields[1] == "model"
		}
	}
	return models
}

// CheckPiModel refuses a model that pi would replace by a similar one, or send as typed.
func CheckPiModel(model string, listed []string) error {
	if len(listed) == 0 {
		return fault.New("pi lists no model, so it has no key").WithHint("start pi and use /login, or export a provider's key")
	}
	if model == "" || slices.ContainsFunc(listed, func(id string) bool { return SameModel(model, id) }) {
		return nil
	}
	nearest := slices.MinFunc(listed, func(a, b string) int {
		return levenshtein.ComputeDistance(model, a) - levenshtein.ComputeDistance(model, b)
	})
	return fault.New("pi does not list the model %s", model).WithHint("the nearest is %s; `pi --list-models` shows all", nearest)
}

// SameModel reports whether asked names the model id, perhaps with a thinking level after a colon.
func SameModel(asked, id string) bool { return strings.HasPrefix(asked+":", id+":") }
