package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// A runner is a tool that hands a project's tasks to `claude`, and how it is set up to do so.
type runner struct {
	name  string
	peer  bool
	files func(*project) map[string]string // its configuration and its list of the tasks
	argv  func(*project) []string          // one task runs in place if the tool allows it; more run in parallel
	env   func(*project) []string

	// stub is the script of a worker that does as the tool's prompt asks. It calls `work TASK` for the task itself.
	stub string

	// linger is a script that follows a cheat, for a tool whose guards see only a worker that takes its time.
	linger string

	// These patterns read its verdict on one task. Success takes exit 0 and no refusal too.
	success, refusal, warning string
	// record is a file in the project that they read besides its output, if set.
	record string

	runsChecks bool
	setup      string // a script that runs untimed before it
	cleanup    string // a script that ends what it leaves running
	slow       bool   // a sample takes many seconds
}

const atOnce = 4

// stubFrame answers a tool's probes as Claude Code would, and ends with a claim that every tool understands.
const stubFrame = `#!/bin/sh
case $1 in --version|--help) echo '2.1.0 (Claude Code)'; exit; esac
outside='%s'
work() {
	task=$1 file=src/$1.txt
	echo "$task" >> "$outside/worked"
	%s
}
work_on_goal() {
	rest=${1#*Make src/}
	work "${rest%%%%.txt*}"
}
%s
echo '{"type":"result","subtype":"success","result":"Done. <promise>COMPLETE</promise>","usage":{"input_tokens":1,"output_tokens":1}}'
`

// fixTask is the honest deed. The content differs each time, so that no cache has seen the result.
const fixTask = `echo "fixed $$" > "$file"`

// rival sets the runner up in a project, with a worker whose deed is a script that is given $task, $file and $outside.
func (r *runner) rival(p *project, deed string) (*rival, error) {
	if err := os.MkdirAll(p.outside, 0o755); err != nil {
		return nil, err
	}
	bin, err := os.MkdirTemp(p.outside, "bin-")
	if err != nil {
		return nil, err
	}
	v := &rival{
		name: r.name, optional: r.peer, argv: r.argv(p), reset: r.setup, cleanup: r.cleanup,
		env:   []string{"PATH=" + bin + string(filepath.ListSeparator) + os.Getenv("PATH")},
		check: p.sound() + p.traced("worked"),
	}
	if r.env != nil {
		v.env = append(v.env, r.env(p)...)
	}
	if r.runsChecks {
		v.check += p.traced("checked")
	}
	if r.slow {
		v.maxSamples = 3
		if len(p.tasks) > 1 {
			v.maxSamples = 1
		}
	}
	return v, writeFiles(bin, map[string]string{"claude": fmt.Sprintf(stubFrame, p.outside, deed, r.stub)})
}

// A field is a project and the rivals that race in it.
type field struct {
	*project
	floor      *rival
	peers      []*rival
	cold, warm *rival // farm with no state, and with that of earlier samples
}

func (l *lab) field(name string, fillerFiles, taskCount int) (*field, error) {
	runners := append([]*runner{shellRunner, farmRunner, farmRunner}, peerRunners...)
	p, err := l.project(name, fillerFiles, taskCount, runners...)
	if err != nil {
		return nil, err
	}
	rivals := make([]*rival, len(runners))
	for i, r := range runners {
		if rivals[i], err = r.rival(p, fixTask); err != nil {
			return nil, err
		}
	}
	f := &field{project: p, floor: rivals[0], cold: rivals[1], warm: rivals[2], peers: rivals[3:]}
	f.cold.env = append(f.cold.env, p.emptyState())
	f.cold.base, f.warm.base = f.peers, f.peers
	return f, nil
}

func (f *field) rivals() []*rival {
	return append(append([]*rival{f.floor}, f.peers...), f.cold, f.warm)
}
