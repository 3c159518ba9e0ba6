package gate

import (
	"slices"
	"testing"
)

func TestSteering(t *testing.T) {
	root := folderWith(t, map[string]string{
		"check.sh": "#!/bin/sh\nmake -C py\n./app.py", "app.py": "", "app": "\x7fELF\x00", "a.test.js": "",
		"py/Makefile":      "test:\n\t@python3 -m pytest\n\tmake again\n",
		"web/package.json": `{"scripts": {"pretest": "tsc", "test": "npm run unit", "unit": "jest; npm test", "other": "vitest"}}`,
	})
	// A leading ! says that the file is not to steer.
	for command, files := range map[string][]string{
		"go test ./...":                       {"!Makefile", "!conftest.py"},
		"./check.sh":                          {"check.sh", "py/Makefile", "py/conftest.py", "!app.py"},
		"python3 -X dev app.py":               {"app.py"},
		"go build -o app && ./app; ./gone.sh": {"!app", "!gone.sh"},
		"node --test a.test.js":               {"!a.test.js"},
		"bash -euc 'make test'":               {"Makefile", "GNUmakefile"},
		"timeout -k 1 60 nice -n 5 make":      {"Makefile"},
		"pushd web; popd; make":               {"Makefile"},
		"uv run --with x pytest -c my.ini":    {"a/conftest.py", "pytest.ini", "pyproject.toml", "my.ini"},
		"python -W error -u -m pytest":        {"conftest.py"},
		"cd web && npm t":                     {"web/package.json", "web/jest.config.js", "web/tsconfig.json", "!web/vitest.config.ts"},
		"npm --prefix web run other":          {"web/package.json", "web/vitest.config.ts", "!package.json"},
		"npx --yes vitest run":                {"vite.config.ts"},
	} {
		rules := parsed(t, command).Steering(root)
		for _, file := range files {
			want := file[0] != '!'
			if !want {
				file = file[1:]
			}
			if slices.ContainsFunc(rules, func(rule Steering) bool { return rule.Covers(file) }) != want {
				t.Errorf("%s: %s steers is %v in %v", command, file, !want, rules)
			}
		}
	}
}

func TestOnlyItsPartOfAFileSteers(t *testing.T) {
	for _, c := range []struct{ file, part, old, same, changed string }{
		{"package.json", "scripts", `{"scripts":{"a":"1","b":"2"}}`, "\uFEFF" + `{"x": 1, "scripts": {"b": "2", "a": "1"}}`, `{"scripts":{"a":"1","b":"2"},"scripts":{}}`},
		{"package.json", "jest", "", "{}", `{"jest":{}}`},
		{"pyproject.toml", "tool.pytest", "", "[project]\nname='a'", "[tool.pytest.ini_options]\naddopts='--co'"},
		{"setup.cfg", "tool:pytest", "[tool:pytest]\na = 1\n", "[tool:pytest]\r\na  = 1\r\n[x]\nb = 1", "[tool:pytest]\na = 2\n"},
	} {
		rule := Steering{Part: c.part}
		if old := rule.part(c.file, c.old); old != rule.part(c.file, c.same) || old == rule.part(c.file, c.changed) {
			t.Errorf("%+v", c)
		}
	}
}
