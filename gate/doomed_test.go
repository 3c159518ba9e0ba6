package gate

import (
	"strings"
	"testing"

	"farm/brief"
)

func TestCheck(t *testing.T) {
	root := folderWith(t, map[string]string{"run.sh": "#!/bin/sh", "plain.sh": "", "sub/in.sh": "#!/bin/sh"})
	const accepted, missing, absent, ownFiles = "", "not installed", "does not exist", "farm's own files"
	for command, want := range map[string]string{
		"true && no-such-tool":                    missing,
		"! no-such-tool":                          missing,
		"./gone.sh":                               absent,
		"bash -euo pipefail gone.sh":              absent,
		"cd sub && ./run.sh":                      absent,
		"./plain.sh":                              "not executable",
		"! grep -rn old .":                        ownFiles,
		"! grep --recursive old | head":           ownFiles,
		"no-such-tool || true":                    accepted,
		"if false; then no-such-tool; fi":         accepted,
		"mine() { :; }; mine; $TOOL":              accepted,
		"PATH=bin:$PATH no-such-tool":             accepted,
		". ./plain.sh; no-such-tool":              accepted,
		"new/made.sh":                             accepted,
		"cp run.sh built && ./built":              accepted,
		"echo true > made.sh; sh made.sh":         accepted,
		"(cd sub; ./in.sh); ./run.sh":             accepted,
		"pushd sub; popd; ./run.sh":               accepted,
		"sh -c 'a.b'":                             accepted,
		"! grep -r old sub":                       accepted,
		"! grep -r --include='*.go' old .":        accepted,
		"! grep -r --exclude-dir=.farm old .":     accepted,
		"! grep -rl old . | grep -v '^./.farm/'":  accepted,
		"grep -q old run.sh; grep -r old /absent": accepted,
	} {
		err := parsed(t, command).Check(root, brief.Boundary{Allow: []string{"new/**"}}, "Rename old.")
		if (err == nil) != (want == accepted) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", command, err, want)
		}
	}
}
