package snapshot

// View returns the store in dir for Diff and Show alone. It creates, locks and
// tidies nothing, and is not to be closed.
func View(dir string) *Store { return newStore(dir) }
