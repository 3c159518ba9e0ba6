package brief

import (
	"strings"
	"testing"
)

func TestOverlaps(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"svc/a/**", "svc/b/**", false}, {"svc/a/**", "svc/ab/**", false}, {"svc/", "svc/a/x.go", true},
		{"a.go", "b.go", false}, {"*.go", "x/y.go", true}, {"*.go", "README.md", false}, {"*.go", "docs", true},
		{"svc/{a,b}/**", "svc/b/x.go", true}, {"svc/{a,b}", "svc/c", false}, {"**", "x", true}, {"app/[id]/**", "app/new/**", false},
	} {
		a, b := Boundary{Allow: []string{c.a}}, Boundary{Allow: []string{c.b}}
		if a.Overlaps(b) != c.want || b.Overlaps(a) != c.want {
			t.Errorf("%s and %s: want %v", c.a, c.b, c.want)
		}
		if c.want && !strings.HasPrefix(a.Stem(), b.Stem()) && !strings.HasPrefix(b.Stem(), a.Stem()) {
			t.Errorf("%s and %s overlap, but have the stems %q and %q", c.a, c.b, a.Stem(), b.Stem())
		}
	}
}
