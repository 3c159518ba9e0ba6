package e2e

// isolate does nothing, as macOS has no network namespaces.
func isolate() error { return nil }
