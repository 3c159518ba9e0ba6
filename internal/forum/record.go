package forum

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"farm/internal/fault"
	"farm/internal/text"
)

const (
	// MaxBodyBytes bounds the body of a message.
	MaxBodyBytes = 256 << 10

	maxFileBytes  = MaxBodyBytes + 8<<10
	maxTitleBytes = 200
	maxNameBytes  = 64
	maxRecipients = 32
	idDigits      = 20
)

// Kind says what a record is.
type Kind string

// The kinds of message.
const (
	Proposal Kind = "proposal"
	Question Kind = "question"
	Decision Kind = "decision"
	Blocker  Kind = "blocker"
	Result   Kind = "result"
	Reply    Kind = "reply"
)

// The kinds of event.
const (
	kindMember Kind = "member"
	kindRoom   Kind = "room"
	kindClose  Kind = "close"
	kindReopen Kind = "reopen"
)

func (k Kind) isMessage() bool {
	return slices.Contains([]Kind{Proposal, Question, Decision, Blocker, Result, Reply}, k)
}

// Header is all of a record but its body. A thread has the id of its first message.
type Header struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	Author  string    `json:"author"`
	Time    time.Time `json:"time"`
	Role    string    `json:"role,omitempty"`
	Room    string    `json:"room,omitempty"`
	Thread  string    `json:"thread,omitempty"`
	ReplyTo string    `json:"reply_to,omitempty"`
	To      []string  `json:"to,omitempty"`
	Title   string    `json:"title,omitempty"`
}

// A record is one file of the forum: a message or an event.
type record struct {
	Header
	body string
}

func newID() string {
	id := make([]byte, idDigits/2)
	rand.Read(id)
	return hex.EncodeToString(id)
}

func idFor(key string) string { return fmt.Sprintf("%.*x", idDigits/2, sha256.Sum256([]byte(key))) }

func isID(s string) bool { return len(s) == idDigits && strings.Trim(s, "0123456789abcdef") == "" }

func isName(s string) bool {
	return s != "" && len(s) <= maxNameBytes && s[0] != '-' && s[0] != '_' &&
		strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

func checkName(what, name string) error {
	if isName(name) {
		return nil
	}
	return fault.New("%q cannot be %s", text.Clip(name, 100), what).
		WithHint("use up to %d of a-z, 0-9, _ and -, starting with a letter or digit", maxNameBytes)
}

const recordsFolder = "records"

// recordPath spreads records over 4,096 folders, so that a commit rewrites only small trees.
func recordPath(id string) string { return path.Join(recordsFolder, id[:2], id[2:3], id+".md") }

func isRecordPath(file string) bool {
	id := strings.TrimSuffix(path.Base(file), ".md")
	return isID(id) && recordPath(id) == file
}

func (r record) encode() []byte {
	header, _ := json.Marshal(r.Header) // Only a year past 9999 could fail.
	return fmt.Appendf(header, "\n\n%s", r.body)
}

// parseRecord reads a file that anybody may have written. What it returns is safe to print.
func parseRecord(file []byte) (record, error) {
	header, body, separated := bytes.Cut(file, []byte("\n\n"))
	var r record
	switch {
	case !utf8.Valid(file):
		return record{}, errors.New("it is not UTF-8")
	case !separated || json.Unmarshal(header, &r.Header) != nil:
		return record{}, errors.New("it does not start with a JSON header and an empty line")
	case len(body) > MaxBodyBytes:
		return record{}, errOversized
	}
	r.Time, r.body = r.Time.UTC(), text.Plain(string(body))
	r.Title, r.Role = text.Line(r.Title, maxTitleBytes), text.Line(r.Role, maxTitleBytes)
	return r, r.check()
}

var errOversized = errors.New("it is too large")

func (h Header) check() error {
	inThread := h.Kind.isMessage() || h.Kind == kindClose || h.Kind == kindReopen
	for _, field := range []struct {
		name  string
		valid bool
	}{
		{"id", isID(h.ID)},
		{"kind", inThread || h.Kind == kindMember || h.Kind == kindRoom},
		{"author", isName(h.Author)},
		{"time", h.Time.Year() >= 1970 && h.Time.Year() <= 9999},
		{"room", isName(h.Room) || h.Room == "" && h.Kind == kindMember},
		{"thread", inThread && isID(h.Thread) || !inThread && h.Thread == ""},
		{"reply_to", h.ReplyTo == "" || isID(h.ReplyTo)},
		{"to", len(h.To) <= maxRecipients && !slices.ContainsFunc(h.To, func(name string) bool { return !isName(name) })},
	} {
		if !field.valid {
			return fmt.Errorf("its %q is not valid", field.name)
		}
	}
	return nil
}
