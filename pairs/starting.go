package pairs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"farm/internal/text"
)

// Detected is what `farm init` found.
type Detected struct {
	Host Host
	CLIs []string // the AgentCLIs on PATH
	Root string
}

// StartingUserConfig is the text of a new user's file.
func StartingUserConfig(d Detected) string {
	found := "none"
	if len(d.CLIs) > 0 {
		found = strings.Join(d.CLIs, ", ")
	}
	return fmt.Sprintf(userTemplate, found, startingPairs(d))
}

func startingPairs(d Detected) string {
	// As comments, the pairs leave an existing plain file or the default in force.
	off, note := "# ", ""
	switch plain := plainFile(); {
	case plain != "":
		note = "# Your pairs come from " + text.Line(plain, 1000) + "; a pair here would replace them all.\n"
	case slices.Contains(d.CLIs, "pi"):
		off = ""
	default:
		note = "# The default worker, pi, is not on PATH. Install it, or switch on a worker\n" +
			"# below and pair with that, as in \"*\" = \"builtin:MODEL\".\n"
	}
	host := d.Host.Name
	if host == "" || host == shell {
		host = "claude"
	}
	return fmt.Sprintf(`%[1]s%[2]s[pairs]
# "%[3]s:*" = ["pi:zai/glm-5.3-flash", "pi:zai/glm-5.3"]  # the second takes the last turn
%[2]s"*" = "pi"  # pi with its own default model
`, note, off, host)
}

const userTemplate = `# Your settings for farm. "farm preflight" shows what they come to.
# Agent CLIs found on PATH: %s.

# Where workers are shown: herdr, tmux, zellij, cmux, orca or none. Left out, it is detected.
# mux = "tmux"

# Which worker serves which orchestrator: the exact "host:model", then "host:*", then "*".
%s
# The candidates of the worker "auto", which picks the lowest expected cost per pass.
# [auto]
# "pi:zai/glm-5.3-flash" = { input = 0.1, output = 0.4, tags = ["go"] }

# farm's own agent, for any OpenAI-compatible endpoint: "builtin:MODEL".
# Prices are in US dollars per million tokens.
# [workers.builtin]
# base_url = "http://localhost:11434/v1"
# api_key_env = "MY_KEY"  # the variable's name; leave it out if the server needs no key
# prices = { "my-model" = { input = 0.1, output = 0.4 } }

# "opencode:PROVIDER/MODEL". It edits files and runs commands in the project without asking.
# [workers.opencode]
# command = ["opencode", "run", "--title", "farm", "--model", "{model}", "{prompt}"]

# "aider:MODEL", in a git repository. It sees only the files that the brief names.
# It says yes to its own questions, so it gets no browser, and a git index of its own.
# [workers.aider]
# command = ["aider", "--model", "{model}", "--message-file", "{brief}", "--yes-always",
#   "--set-env", "BROWSER=true", "--set-env", "GIT_INDEX_FILE=.farm/aider-index",
#   "--no-auto-commits", "--no-dirty-commits", "--no-gitignore", "--map-tokens", "0",
#   "--no-check-update", "--no-analytics", "--no-detect-urls", "--no-show-release-notes",
#   "--no-show-model-warnings", "--no-suggest-shell-commands", "--no-pretty", "--no-fancy-input",
#   "--chat-history-file", ".farm/aider-chat.md", "--input-history-file", ".farm/aider-input"]

# claude and codex work only where you see their approval prompts: in herdr, unless you add more.
# [workers.claude]
# mux = ["herdr", "tmux"]

` + limitsTemplate

const limitsTemplate = `# Defaults for dispatch: corrections (0 to 3), and the deadlines of a worker turn and a gate run.
# [limits]
# rounds = 3
# timeout = "30m"
# gate_timeout = "10m"
`

const projectTemplate = `# This project's settings for farm; commit this file.
# Pairs, workers and the mux belong in each user's own file.

# What the pre-commit hook runs when a commit touches these paths.
# [gates.test]
# run = %q
# paths = ["%s"]

# Ignored files to copy into a worktree, and the command that makes it ready.
%[4]s[worktree]
# copy = [".env"]
%[4]ssetup = %[3]q

` + limitsTemplate

type projectKind struct {
	manifest, test, setup string
	paths                 []string
}

// The lock files come first, since they tell which tool runs a package.json.
var projectKinds = []projectKind{
	{"go.mod", "go test ./...", "go mod download", []string{"**/*.go", "go.*"}},
	{"Cargo.toml", "cargo test", "cargo fetch", []string{"**/*.rs", "**/Cargo.*"}},
	{"pnpm-lock.yaml", "pnpm test", "pnpm install --frozen-lockfile", nodePaths},
	{"yarn.lock", "yarn test", "yarn install", nodePaths},
	{"package-lock.json", "npm test", "npm ci", nodePaths},
	{"package.json", "npm test", "npm install --no-package-lock", nodePaths},
	{"uv.lock", "uv run pytest", "uv sync", pythonPaths},
	{"poetry.lock", "poetry run pytest", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", pythonPaths},
	{"pyproject.toml", "python3 -m pytest", "python3 -m venv .venv && .venv/bin/pip install -e . pytest", pythonPaths},
}

var (
	nodePaths   = []string{"**/*.{js,jsx,mjs,cjs,ts,tsx}", "**/package.json"}
	pythonPaths = []string{"**/*.py", "pyproject.toml"}
)

// StartingProjectConfig is the text of a new project's file. Only a setup command
// that follows from a lock file is in force: a guess must not run before someone has read it.
func StartingProjectConfig(d Detected) string {
	kind, off := projectKindOf(d.Root), "# "
	if strings.Contains(kind.manifest, "lock") {
		off = ""
	}
	return fmt.Sprintf(projectTemplate, kind.test, strings.Join(kind.paths, `", "`), kind.setup, off)
}

// SetupFor suggests the command that installs a project's dependencies.
func SetupFor(root string) string { return projectKindOf(root).setup }

func projectKindOf(root string) projectKind {
	for _, kind := range projectKinds {
		if _, err := os.Stat(filepath.Join(root, kind.manifest)); err == nil {
			return kind
		}
	}
	return projectKind{test: "make test", setup: "make setup", paths: []string{"**"}}
}
