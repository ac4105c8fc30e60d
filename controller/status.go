package controller

import (
	"slices"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// steer hands the driver the routes of all stored plans, if they have changed.
func (r *reconciler) steer() {
	var plans []*api.Plan
	for _, object := range r.catalog.latest().objects {
		if object.Plan != nil {
			plans = append(plans, object.Plan)
		}
	}
	if r.hasSteered && slices.Equal(plans, r.steered) {
		return
	}
	var desired []te.Steering
	for _, plan := range plans {
		for _, route := range plan.Routes {
			if len(route.Hops) > 0 {
				desired = append(desired, steeringOf(route))
			}
		}
	}
	r.options.Driver.Steer(desired)
	r.steered, r.hasSteered = plans, true
}

// showAll publishes the status of the intents, and of the compute nodes that
// the world knows: those no newer than the revision.
func (r *reconciler) showAll(w *world, revision uint64) error {
	return r.commit(func(u *update) {
		for _, object := range u.objects {
			if object.Document.GetComputeNode() != nil && object.Revision <= revision {
				state, reason := w.nodeStatus(object)
				u.show(object, state, reason)
			}
		}
		r.showIntents(u)
	})
}

// showProgress publishes what the driver has confirmed since the last pass.
func (r *reconciler) showProgress() error { return r.commit(r.showIntents) }

func (r *reconciler) showIntents(u *update) {
	for _, object := range u.objects {
		switch n := r.notes[object.CreatedRevision]; {
		case n == nil || object.State == api.StateFinished:
		case object.HasCurrentPlan():
			state, reason := r.progress(object.Plan, n)
			u.show(object, state, reason)
		case n.waitingAt == object.Revision:
			u.show(object, api.StateWaiting, n.waiting)
		}
	}
}

func (r *reconciler) progress(plan *api.Plan, n *note) (state, reason string) {
	for _, route := range plan.Routes {
		if route.Obstacle != "" {
			return api.StatePlanned, "cannot be installed: " + route.Obstacle
		}
		if err := r.options.Driver.Confirm(steeringOf(route)); err != nil {
			return api.StatePlanned, err.Error()
		}
	}
	return api.StateInstalled, n.remark
}
