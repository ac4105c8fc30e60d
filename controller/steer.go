package controller

import (
	"slices"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// steer hands the driver the desired set, if it has changed: the routes of all
// stored plans, and old routes that are still needed.
func (r *round) steer() {
	desired := []te.Steering{}
	var lingering []te.Steering
	for _, object := range r.catalog.latest().objects {
		if object.Plan == nil {
			continue
		}
		standing, broken := r.previous(object)
		stalled := ""
		for _, route := range object.Plan.Routes {
			steering := steeringOf(route)
			// Old hops normally stay until the new are in. When they lead into a
			// cut and the new must wait for a router, the IGP does better.
			if broken[steering.Match] {
				if router := r.awaited(steering); router != "" {
					stalled = router + " is silent, so the traffic is left to the IGP"
					continue
				}
			}
			if len(route.Hops) > 0 {
				desired = append(desired, steering)
			}
		}
		if n := r.notes[object.CreatedRevision]; n != nil {
			n.stalled = stalled
		}
		lingering = append(lingering, standing...)
	}
	// A task that moves has new flows, and its old ones stay until those are in.
	for _, old := range lingering {
		if !slices.ContainsFunc(desired, func(s te.Steering) bool { return s.Match.Ties(old.Match) }) {
			desired = append(desired, old)
		}
	}
	if r.steered == nil || !slices.EqualFunc(desired, r.steered, sameSteering) {
		r.options.Driver.Steer(desired)
		r.steered = desired
	}
}

// previous sorts the routes that the intent's traffic may still be following.
func (r *round) previous(object *api.Object) (standing []te.Steering, broken map[te.Match]bool) {
	routes := object.Transition.GetPrevious()
	if len(routes) == 0 || slices.ContainsFunc(object.Plan.Routes, func(route *api.Route) bool { return route.Obstacle != "" }) {
		return nil, nil
	}
	view, broken := r.world.view(object), map[te.Match]bool{}
	for _, route := range routes {
		if _, err := view.follow(route); err != nil {
			broken[MatchOf(route)] = true
		} else if len(route.Hops) > 0 {
			standing = append(standing, steeringOf(route))
		}
	}
	return standing, broken
}

// awaited names a silent router on which the steering still needs a change.
func (r *round) awaited(steering te.Steering) string {
	for _, hop := range steering.Hops {
		silent := slices.ContainsFunc(r.world.graph.Nodes, func(n te.Node) bool { return n.Device == hop.Device && n.Silent })
		if silent && r.options.Driver.Confirm(te.Steering{Match: steering.Match, Hops: []te.Hop{hop}}) != nil {
			return hop.Device
		}
	}
	return ""
}
