package gate

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestExcerptKeepsFirstErrorAndTail(t *testing.T) {
	var kept excerpt
	noise := strings.Repeat("compiling\n  ✓ throws an Error\ntest assert_x ... ok\n", 500)
	kept.add(noise + "error: first\n  because\n" + noise + "the end\n")
	if got := kept.String(); !strings.HasPrefix(got, "… 1500 lines …\nerror: first\n  because\n") || !strings.HasSuffix(got, "ok\nthe end") {
		t.Errorf("got %s", got)
	}
}

func TestExcerptIsBoundedAndLeavesShortOutputWhole(t *testing.T) {
	piece := rapid.SampledFrom([]string{"FAIL\n\n\n\n\n", "plain\n", "\n", "Error " + strings.Repeat("长", 100) + "\n"})
	rapid.Check(t, func(t *rapid.T) {
		var pieces []string
		for _, text := range rapid.SliceOfN(piece, 0, 5).Draw(t, "pieces") {
			pieces = append(pieces, strings.Repeat(text, rapid.IntRange(1, 1000).Draw(t, "times")))
		}
		output := strings.Join(pieces, "")
		var kept excerpt
		kept.add(output)
		got := kept.String()
		if len(got) > errorBytes+tailBytes+lineBytes+3*gapBytes || len(output) < errorBytes+tailBytes-lineBytes && got != strings.TrimRight(output, "\n") {
			t.Fatalf("%d bytes become %d", len(output), len(got))
		}
	})
}
