package pairs

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"farm/internal/fault"
)

// Host is the orchestrator: the agent that calls farm, or "shell".
type Host struct {
	Name  string
	Model string // empty when unknown
}

const shell = "shell"

func (h Host) String() string { return joinSpec(cmp.Or(h.Name, shell), h.Model) }

// MarshalText gives the form that --as takes.
func (h Host) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (h *Host) UnmarshalText(data []byte) error {
	h.Name, h.Model, _ = strings.Cut(string(data), ":")
	return nil
}

// WaitLimit is how long a command may block before the host cuts it short, or
// 0 if it never does.
func (h Host) WaitLimit() time.Duration {
	// Both allow 120 s by default. Codex only hands its model a handle to poll,
	// and its sandbox would end the run along with a command that returned early.
	if h.Name == "claude" || h.Name == "opencode" {
		return 110 * time.Second
	}
	return 0
}

// WaitLimit is the limit of the agent that runs this command, whatever --as says of it.
func WaitLimit() (limit time.Duration) {
	for _, host := range markedHosts() {
		limit = max(limit, host.WaitLimit())
	}
	return limit
}

// ResolveHost names the caller: by the --as flag, else by FARM_AS, else by the
// variables that agents set for their commands.
func ResolveHost(flag string) (Host, error) {
	if flag != "" {
		return parseHost("--as", flag)
	}
	if spec := os.Getenv("FARM_AS"); spec != "" {
		return parseHost("FARM_AS", spec)
	}
	hosts := markedHosts()
	switch len(hosts) {
	case 0:
		return Host{Name: shell}, nil
	case 1:
		return hosts[0], nil
	}
	return innermost(hosts, ancestorNames())
}

func parseHost(origin, spec string) (Host, error) {
	name, model, ok := splitSpec(spec)
	if !ok || strings.Contains(model, wildcard) {
		return Host{}, fault.New("%s: %s is not an orchestrator", origin, quote(spec)).
			WithHint("write host or host:model, as in claude:opus-5.5")
	}
	return Host{Name: strings.ToLower(name), Model: model}, nil
}

func markedHosts() []Host {
	var hosts []Host
	if os.Getenv("CLAUDECODE") == "1" {
		hosts = append(hosts, Host{Name: "claude"})
	}
	if os.Getenv("CODEX_THREAD_ID") != "" {
		hosts = append(hosts, Host{Name: "codex"})
	}
	if os.Getenv("OPENCODE") == "1" {
		hosts = append(hosts, Host{Name: "opencode"})
	}
	if os.Getenv("PI_CODING_AGENT") == "true" {
		model := os.Getenv("PI_MODEL")
		if provider := os.Getenv("PI_PROVIDER"); provider != "" && model != "" {
			model = provider + "/" + model
		}
		hosts = append(hosts, Host{Name: "pi", Model: model})
	}
	return hosts
}

// innermost picks among agents that run inside one another. Their variables
// are all inherited, so only the order of the processes tells which one calls.
func innermost(hosts []Host, ancestors []string) (Host, error) {
	for _, ancestor := range ancestors {
		if i := slices.IndexFunc(hosts, func(h Host) bool { return h.Name == ancestor }); i >= 0 {
			return hosts[i], nil
		}
	}
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return Host{}, fault.New("cannot tell who is calling: the environment is marked by %s", strings.Join(names, " and ")).
		WithHint("say it with --as HOST:MODEL or FARM_AS; a plain terminal is --as shell")
}

// ancestorNames lists the programs above this one, nearest first, as far as
// they can be seen.
func ancestorNames() []string {
	table, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "comm=").Output()
	type process struct{ parent, name string }
	processes := map[string]process{}
	for line := range strings.Lines(string(table)) {
		if columns := strings.Fields(line); len(columns) >= 3 {
			program := filepath.Base(strings.Join(columns[2:], " ")) // macOS gives a path
			processes[columns[0]] = process{parent: columns[1], name: strings.TrimSuffix(program, ".exe")}
		}
	}
	var names []string
	for pid := strconv.Itoa(os.Getppid()); processes[pid].name != ""; {
		p := processes[pid]
		delete(processes, pid) // pid 0 is its own parent on macOS
		names, pid = append(names, p.name), p.parent
	}
	return names
}

// hostMarkers are named one by one, because the user's own settings and keys
// have the same prefixes.
var hostMarkers = []string{
	"FARM_AS", "AI_AGENT", "AGENT",
	"CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT",
	"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
	"CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_EXECPATH",
	"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_VERSION", "CODEX_CI", "CODEX_PERMISSION_PROFILE",
	"OPENCODE", "OPENCODE_PID",
	"PI_CODING_AGENT", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL", "PI_SESSION_ID", "PI_SESSION_FILE",
}

// WithoutHostMarkers returns env without what would tie a worker to the
// orchestrator's session.
func WithoutHostMarkers(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(hostMarkers, name)
	})
}
