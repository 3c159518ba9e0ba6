package web

import (
	"io/fs"
	"regexp"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
)

func contents(t *testing.T, pattern string) map[string]string {
	t.Helper()
	files, _ := fs.Glob(embedded, pattern)
	if len(files) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	all := map[string]string{}
	for _, file := range files {
		content, err := embedded.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all[file] = string(content)
	}
	return all
}

func english(t *testing.T) map[string]gjson.Result {
	return gjson.Parse(contents(t, "static/lang/en.json")["static/lang/en.json"]).Map()
}

func TestLanguagesHaveTheSamePhrases(t *testing.T) {
	places := func(phrase gjson.Result) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`\{\w+\}`).FindAllString(phrase.Raw, -1))))
	}
	want := english(t)
	for file, content := range contents(t, "static/lang/*.json") {
		phrases := gjson.Parse(content).Map()
		if !gjson.Valid(content) || len(phrases) != len(want) {
			t.Errorf("%s is not JSON with %d phrases", file, len(want))
		}
		for key, phrase := range want {
			if !phrases[key].Exists() || !slices.Equal(places(phrases[key]), places(phrase)) {
				t.Errorf("%s has %q = %s, which does not answer to %s", file, key, phrases[key].Raw, phrase.Raw)
			}
		}
	}
}

func TestScriptsUseKnownPhrases(t *testing.T) {
	known := english(t)
	for _, pattern := range []string{"static/*.js", "static/views/*.js"} {
		for file, script := range contents(t, pattern) {
			for _, use := range regexp.MustCompile(`\b(?:t|fact|side|names)\('([\w.]+)'`).FindAllStringSubmatch(script, -1) {
				if !known[use[1]].Exists() {
					t.Errorf("%s uses the phrase %q, which en.json lacks", file, use[1])
				}
			}
		}
	}
}
