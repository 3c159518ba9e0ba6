package main

// stage makes content that no receipt has seen.
const stage = restore + `echo "staged $$" > src/task.txt; git add src/task.txt` + "\n"

// hookSuite times a pre-commit hook whose command is `true`.
func hookSuite(l *lab) error {
	for _, files := range []int{smallRepo, largeRepo} {
		r, err := l.repo(files)
		if err != nil {
			return err
		}
		if err := raceHooks(r, "Hook, one staged file", stage); err != nil {
			return err
		}
		if err := raceHooks(r, "Hook, one staged file and an unstaged edit", stage+"echo unstaged >> src/other.txt"); err != nil {
			return err
		}
	}
	return nil
}

func raceHooks(r *repo, title, reset string) error {
	onDisk := &rival{name: lefthook.String(), argv: []string{"lefthook", "run", "pre-commit", "--no-auto-install"}, prints: "1 passed"}
	stagedOnly := &rival{name: prek.String(), argv: []string{"prek", "run"}, prints: `gate\.+Passed`}
	return r.race(title, reset, onDisk, stagedOnly,
		&rival{
			name: "farm, with a receipt", reset: "farm gate --staged",
			argv: []string{"farm", "gate", "--staged"}, prints: `green \(by a receipt`,
			base: []*rival{onDisk, stagedOnly}, limit: 0.5,
		},
		&rival{
			name: "farm --fresh",
			argv: []string{"farm", "gate", "--staged", "--fresh"}, prints: `green \(\d`,
			base: []*rival{stagedOnly}, limit: 1,
		})
}
