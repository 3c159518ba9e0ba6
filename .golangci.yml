version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, gocritic, misspell, modernize, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    errcheck:
      exclude-functions:
        - (*github.com/google/renameio/v2.PendingFile).Cleanup
    depguard:
      # Imports run one way, as docs/architecture.md lists the packages.
      rules:
        below-cli:
          files: ["!**/internal/cli/*.go", "!**/main.go", "!**/e2e/*.go", "!**/e2e/viewer/*.go", "!**/cmd/farm-fleet/*.go"]
          deny:
            - {pkg: farm/internal/cli, desc: only main may use the command line}
        below-interfaces:
          files: ["${config-path}/farm/*.go", "**/internal/plan/*.go"]
          deny:
            - {pkg: farm/internal/forum, desc: posting happens above tasks and plans}
            - {pkg: farm/internal/mcp, desc: tasks and plans know no interface}
            - {pkg: farm/internal/web, desc: tasks and plans know no interface}
        no-sdk-in-farm:
          files: ["!**/internal/fleet/*.go", "!**/cmd/farm-fleet/*.go"]
          deny:
            - {pkg: go.temporal.io, desc: the SDK would triple farm's start-up time}
            - {pkg: farm/internal/fleet, desc: the SDK would triple farm's start-up time}
        below-farm:
          files: ["**/{gate,mux,pairs}/*.go", "**/internal/{agent,forum,worker,worktree}/*.go"]
          deny:
            - {pkg: farm/farm, desc: these packages know no tasks}
        gate:
          files: ["**/gate/*.go", "**/mux/*.go", "**/pairs/*.go"]
          deny:
            - {pkg: farm/internal/worker, desc: these packages know no workers}
        foundations:
          files: ["**/brief/*.go", "**/templates/*.go", "**/internal/{fault,git,journal,proc,secret,snapshot,text}/*.go"]
          deny:
            - {pkg: farm/farm, desc: foundations import only each other}
            - {pkg: farm/gate, desc: foundations import only each other}
            - {pkg: farm/mux, desc: foundations import only each other}
            - {pkg: farm/pairs, desc: foundations import only each other}
            - {pkg: farm/internal/worker, desc: foundations import only each other}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
