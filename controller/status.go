package controller

import "github.com/loomway/loomway/controller/api"

// showAll publishes the status of the intents, and of the compute nodes that
// the world knows: those no newer than the revision.
func (r *reconciler) showAll(w *world, revision uint64) error {
	return r.commit(func(u *update) {
		for _, object := range u.objects {
			if object.Document.GetComputeNode() != nil && object.Revision <= revision {
				state, reason := w.nodeStatus(object)
				u.show(object, state, reason, w.held(object)...)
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
			if state == api.StateInstalled && object.Transition != nil {
				u.put(amend(object, func(o *api.Object) { o.State, o.Reason, o.Transition = state, reason, nil }))
			} else {
				u.show(object, state, reason)
			}
		case n.waitingAt == object.Revision:
			u.show(object, api.StateWaiting, n.waiting)
		}
	}
}

func (r *reconciler) progress(plan *api.Plan, n *note) (state, reason string) {
	if n.stalled != "" {
		return api.StatePlanned, n.stalled
	}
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
