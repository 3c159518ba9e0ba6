package forum

import (
	"errors"
	"fmt"

	"farm/internal/fault"
)

// Delivery says how far the outbox got.
type Delivery string

// With any delivery but Pushed and Invalid, a post is kept for the next sync.
const (
	Pushed     Delivery = "pushed"
	Local      Delivery = "local"       // the remote is out of reach
	Retry      Delivery = "retry"       // the remote is busy, slow or failing
	AuthFailed Delivery = "auth_failed" // the remote turned this user away
	Invalid    Delivery = "invalid"     // refused, and not kept
	Conflict   Delivery = "conflict"    // the remote's past has changed
)

// ExitCode is the status that a command ends with.
func (d Delivery) ExitCode() int {
	return map[Delivery]int{Pushed: 0, Invalid: 2, Conflict: 3, Local: 4, Retry: 4, AuthFailed: 4}[d]
}

// Outcome is the result of an exchange with the remote.
type Outcome struct {
	Delivery Delivery `json:"delivery"`
	Error    string   `json:"error,omitempty"`
	Hint     string   `json:"hint,omitempty"`
	// Received, Sent and Unsent count records.
	Received int `json:"received"`
	Sent     int `json:"sent"`
	Unsent   int `json:"unsent"`
	// Notices name the first files that were skipped, and Skipped counts them all.
	Notices []string `json:"notices,omitempty"`
	Skipped int      `json:"skipped,omitempty"`
}

// Receipt is the result of a post.
type Receipt struct {
	ID     string `json:"id"`
	Thread string `json:"thread"`
	Outcome
}

// Refuse is the receipt of a post that was not kept.
func Refuse(err error) Receipt {
	var receipt Receipt
	receipt.conclude(&undelivered{Invalid, fault.From(err)})
	return receipt
}

// undelivered is an error that knows its delivery.
type undelivered struct {
	delivery Delivery
	cause    *fault.Error
}

func (u *undelivered) Error() string { return u.cause.Message }
func (u *undelivered) Unwrap() error { return u.cause }

func (o *Outcome) conclude(err error) {
	o.Delivery, o.Error, o.Hint = Pushed, "", ""
	if err == nil {
		return
	}
	flat := fault.From(err)
	o.Delivery, o.Error, o.Hint = Local, flat.Message, flat.Hint
	if known, ok := errors.AsType[*undelivered](err); ok {
		o.Delivery = known.delivery
	}
}

const maxNotices = 10

func (o *Outcome) skip(file string, why error) {
	if o.Skipped++; len(o.Notices) < maxNotices {
		o.Notices = append(o.Notices, fmt.Sprintf("skipped %.100q: %v", file, why))
	}
}
