// Package inbox holds the messages for a worker until it, or its supervisor, takes them.
//
// A message is a file, and whoever removes the file has the message. So it is
// delivered once, and survives a crash before that. pi's bridge reads the same folder.
package inbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// Inbox is a folder of messages.
type Inbox string

// Put adds a message, and returns its file, which exists until it is taken.
func (in Inbox) Put(message string) (string, error) {
	if err := os.MkdirAll(string(in), 0o700); err != nil {
		return "", err
	}
	file := filepath.Join(string(in), fmt.Sprintf("%d.txt", time.Now().UnixNano()))
	return file, renameio.WriteFile(file, []byte("A message from the orchestrator: "+message), 0o600)
}

func (in Inbox) waiting() []os.DirEntry {
	entries, _ := os.ReadDir(string(in)) // There is no folder before the first message.
	return slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") })
}

// Empty reports whether no message waits.
func (in Inbox) Empty() bool { return len(in.waiting()) == 0 }

// Take returns all the messages as one text, the oldest first, or "".
func (in Inbox) Take() string {
	var messages []string
	for _, entry := range in.waiting() {
		file := filepath.Join(string(in), entry.Name())
		if message, err := os.ReadFile(file); err == nil && os.Remove(file) == nil {
			messages = append(messages, string(message))
		}
	}
	return strings.Join(messages, "\n\n")
}
