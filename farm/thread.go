package farm

import (
	"fmt"
	"slices"

	"farm/internal/secret"
)

// Thread ties a run to a thread of a forum, of which this package knows no more than this.
type Thread struct {
	Forum string `json:"forum"`
	ID    string `json:"id"`
	// Decisions are quoted for the worker.
	Decisions string `json:"decisions,omitempty"`
	// Doubt says why the decisions may be out of date.
	Doubt string `json:"doubt,omitempty"`
}

// Posting is a verdict that its run's thread is to get.
type Posting struct {
	// Key is the same in every try at posting one verdict.
	Key     string
	Spec    Spec
	Verdict Verdict
	// Place is the folder that the work was done in.
	Place  string
	Masker secret.Masker
}

// A Poster makes one message for each key, however often it is called. It returns a note on how that went.
type Poster func(Posting) (note string)

// PostNote is what a Poster has answered.
type PostNote struct {
	Key  string `json:"key"`
	Note string `json:"note"`
}

// posts is what a journal says about posting. A verdict is recorded before it is
// posted, so no failure of the forum can change it, and a killed post is still owed.
type posts struct {
	owed []Posting
	// last is the latest verdict that was owed, and note the answer to it.
	last Posting
	note string
}

// owe passes over a check that only confirms what the thread has been told.
func (s *state) owe(ended Event) {
	v, last := *ended.Verdict, s.posts.last.Verdict
	if s.Thread == nil || v.Outcome == Running || s.checkOnly && v.Outcome == last.Outcome && v.Tree == last.Tree {
		return
	}
	s.posts.last = Posting{Key: fmt.Sprint(s.Session, " ", ended.Time.UnixNano()), Spec: s.Spec, Verdict: v, Place: s.place}
	s.posts.owed = append(s.posts.owed, s.posts.last)
}

func (p *posts) settle(answer PostNote) {
	p.owed = slices.DeleteFunc(p.owed, func(owed Posting) bool { return owed.Key == answer.Key })
	if answer.Key == p.last.Key {
		p.note = answer.Note
	}
}

// PostOwed posts the verdicts that no supervisor will.
func (r *Run) PostOwed(post Poster) error {
	if len(r.posts.owed) == 0 || r.Live() {
		return nil
	}
	return r.postOwed(post, r.add)
}

func (r *Run) postOwed(post Poster, record func(Event) error) error {
	for _, posting := range slices.Clone(r.posts.owed) {
		posting.Masker = r.Masker()
		if err := record(Event{Kind: Posted, Post: &PostNote{posting.Key, post(posting)}}); err != nil {
			return err
		}
	}
	return nil
}

// withThreadNotes adds to a verdict what has gone on between the run and its thread.
func (r *Run) withThreadNotes(v Verdict) Verdict {
	if r.Thread == nil {
		return v
	}
	v.Notes = slices.Clone(v.Notes)
	if r.Thread.Doubt != "" {
		v.Notes = append(v.Notes, r.Thread.Doubt)
	}
	switch {
	case v.Outcome == Running || v.Outcome == NeedsApproval:
	case len(r.posts.owed) > 0:
		v.Notes = append(v.Notes, fmt.Sprintf("not posted to thread %s yet: `%s` sees to it", r.Thread.ID, r.command("wait")))
	case r.verdict == nil:
		v.Notes = append(v.Notes, fmt.Sprintf("not posted to thread %s, which gets the verdict of a resume or a stop", r.Thread.ID))
	default:
		v.Notes = append(v.Notes, r.posts.note)
	}
	return v
}

func (t *Thread) decisions() string {
	if t == nil {
		return ""
	}
	return t.Decisions
}
