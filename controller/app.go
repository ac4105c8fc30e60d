package controller

import (
	"context"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// App is the policy for one kind of intent. It decides, on a snapshot, and the
// controller books, stores and installs. An App must not change its arguments.
type App interface {
	// Kind is the kind of document that the app meets.
	Kind() string

	// Admit may refuse incoming documents, with an *api.FieldError, for how
	// they stand to each other or to the stored ones. Both hold every kind.
	Admit(graph *te.Graph, incoming, stored []*api.Document) error

	// Plan meets the intent, or says why it has to wait. If the intent has a
	// current plan, Plan changes only what can no longer stand.
	Plan(ctx context.Context, view *View, intent *api.Object) (*api.Plan, error)

	// Fault says why the intent's current plan can no longer stand, if so.
	// It is called after every change, and must be quick.
	Fault(view *View, intent *api.Object) error

	// Improve returns a plan that beats the current one by the view's
	// threshold, and the reason. Without one it may still give a reason, which
	// then tells the user what is amiss.
	Improve(ctx context.Context, view *View, intent *api.Object) (*api.Plan, string)
}

// Driver makes the network forward as it is told. It is safe for concurrent use.
type Driver interface {
	// Steer replaces the desired set, and returns at once.
	Steer(desired []te.Steering)
	// Confirm returns nil once every hop has been read back, and until then
	// says what is outstanding.
	Confirm(te.Steering) error
	// Changed signals that Confirm may now answer otherwise.
	Changed() <-chan struct{}
}
