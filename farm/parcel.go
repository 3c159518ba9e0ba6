package farm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"farm/brief"
	"farm/gate"
	"farm/internal/fault"
	"farm/internal/git"
	"farm/internal/snapshot"
	"farm/internal/text"
	"farm/pairs"
)

// order is all that a machine learns of a task. Its parcel's tree is the work so far.
// It is no Spec, which would take along the holdout and this machine's own workers.
type order struct {
	Format int    `json:"format"`
	Plan   string `json:"plan"`
	Task   string `json:"task"`
	// Root is the project's path at the coordinator, which a brief may name.
	Root     string          `json:"root"`
	Brief    brief.Brief     `json:"brief"`
	Steering []gate.Steering `json:"steering"`
	Widened  []string        `json:"widened"`
	Worktree pairs.Worktree  `json:"worktree"`
	Rules    snapshot.Rules  `json:"rules"`
	Base     string          `json:"base"`

	Host           pairs.Host    `json:"host"`
	Worker         string        `json:"worker"`
	Tags           []string      `json:"tags"`
	Rounds         int           `json:"rounds"`
	Timeout        time.Duration `json:"timeout"`
	GateTimeout    time.Duration `json:"gate_timeout"`
	BudgetUSD      float64       `json:"budget_usd"`
	ReadOnly       bool          `json:"read_only"`
	AllowUnchanged bool          `json:"allow_unchanged"`

	// Begun says that an earlier trip has run the baseline. Correction is what the worker reads in a Round above 0.
	Begun      bool   `json:"begun"`
	Round      int    `json:"round"`
	Correction string `json:"correction"`
}

// account is what a machine says of its work. Its parcel's tree is the order's base with that work.
type account struct {
	Outcome    Outcome      `json:"outcome"`
	Reason     string       `json:"reason"`
	Violations []string     `json:"violations"`
	Notes      []string     `json:"notes"`
	Baseline   *gate.Result `json:"baseline"`
	Gate       *gate.Result `json:"gate"`
	Round      int          `json:"round"`
	Correction string       `json:"correction"`
	Crew       []string     `json:"crew"`
	Report     string       `json:"report"`
	Log        logTail      `json:"log"`
}

// fleetRefs is where all parcels lie on the remote.
const fleetRefs = "refs/farm/"

// Git sets no limit of its own to a remote that never answers.
const (
	listingLimit  = 15 * time.Second
	transferLimit = 30 * time.Minute
)

// remote moves parcels, and explains what goes wrong.
type remote struct {
	store *snapshot.Store
	refs  snapshot.Remote
	url   git.URL
}

func newRemote(store *snapshot.Store, url git.URL) remote {
	return remote{store, store.Remote(url), url}
}

func (r remote) try(ctx context.Context, limit time.Duration, failure string, call func(context.Context) error) error {
	limited, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
	defer cancel()
	err := call(limited)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fault.New("the fleet's remote %s %s: %s", r.url, failure, text.Line(err.Error(), 500)).
		WithHint("check remote under [fleet] in %s; git must be able to fetch, push and delete %s* there with no prompt", pairs.UserFile(), fleetRefs)
}

func (r remote) list(ctx context.Context, prefix string) (refs []string, err error) {
	err = r.try(ctx, listingLimit, "cannot be read", func(ctx context.Context) error {
		refs, err = r.refs.List(ctx, prefix)
		return err
	})
	return refs, err
}

func (r remote) put(ctx context.Context, p Parcel) error {
	return r.try(ctx, transferLimit, "refused a push", func(ctx context.Context) error { return r.refs.Put(ctx, p.Ref, p.Commit) })
}

// remove also works for a run that is being stopped.
func (r remote) remove(refs ...string) error {
	return r.try(context.Background(), listingLimit, "keeps refs that are no longer needed", func(ctx context.Context) error { return r.refs.Delete(ctx, refs...) })
}

func (r remote) fetch(ctx context.Context, p Parcel, known string, check bool) error {
	return r.try(ctx, transferLimit, "did not hand over "+p.Ref, func(ctx context.Context) error { return r.refs.Fetch(ctx, p.Ref, known, check) })
}

func wrap[Content order | account](store *snapshot.Store, ref, tree string, content Content, parents ...string) (Parcel, error) {
	commit, err := store.Commit(tree, string(Encode(content)), parents...)
	return Parcel{Ref: ref, Commit: commit}, err
}

func unwrap[Content order | account](store *snapshot.Store, p Parcel) (tree snapshot.Snapshot, content Content, err error) {
	id, message, err := store.ReadCommit(p.Commit)
	if err == nil {
		err = json.Unmarshal([]byte(message), &content)
	}
	if err != nil {
		err = errors.Join(fmt.Errorf("%s on the fleet's remote is not what was announced", p.Ref), err)
	}
	return bareTree(id), content, err
}

// bareTree is a snapshot that knows of no ignored file, as none travels.
func bareTree(tree string) snapshot.Snapshot {
	return snapshot.Snapshot{Tree: tree, Guarded: snapshot.EmptyTree}
}
