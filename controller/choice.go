package controller

import (
	"errors"
	"slices"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// uncertain reports whether part of the path is not being measured as it should be.
func (v *View) uncertain(path te.Path) bool {
	return slices.ContainsFunc(path, func(id te.LinkID) bool {
		return v.Graph.Links[id].Stale || v.Graph.Nodes[v.Graph.Links[id].To].Silent
	})
}

func (v *View) steerable(path te.Path) bool {
	return !slices.ContainsFunc(path, func(id te.LinkID) bool { return !v.Graph.Steerable(id) })
}

// Sound reports whether the path is being measured, and could be installed now.
func (v *View) Sound(path te.Path) bool { return v.steerable(path) && !v.uncertain(path) }

// asItWas reports whether the path could be installed without a change on a
// silent router, because it leaves each by a link that the intent already uses.
func (v *View) asItWas(path te.Path) bool {
	inForce := v.intent.Plan
	if v.intent.Transition != nil {
		inForce = &api.Plan{Routes: v.intent.Transition.Previous}
	}
	return v.steerable(path) && !slices.ContainsFunc(path, func(id te.LinkID) bool {
		return v.Graph.Nodes[v.Graph.Links[id].From].Silent && !slices.Contains(linksOf(inForce), v.Graph.Links[id].Key)
	})
}

// Find searches among the sound paths, then among those that need nothing of a
// silent router, then among those that could be installed once their routers
// answer, and only then among all.
func (v *View) Find(query te.Query) (te.Path, error) {
	for _, admits := range []func(te.Path) bool{v.Sound, v.asItWas, v.steerable} {
		narrowed := query
		narrowed.Available = func(link te.LinkID) float64 {
			if !admits(te.Path{link}) {
				return te.Unreachable
			}
			return query.Available(link)
		}
		if path, err := v.Graph.Find(narrowed); err == nil {
			return path, nil
		}
	}
	return v.Graph.Find(query)
}

// Judge returns the route's path if what is measured of it can justify a move
// that is not forced, and otherwise says why not.
func (v *View) Judge(route *api.Route) (te.Path, error) {
	path, err := v.Trace(route)
	if err != nil {
		return nil, err
	}
	if v.uncertain(path) {
		return nil, errors.New("part of a route is not being measured")
	}
	match := MatchOf(route)
	counted := slices.ContainsFunc(path, func(id te.LinkID) bool {
		_, sent := v.Graph.Nodes[v.Graph.Links[id].From].Steered[match]
		_, received := v.Graph.Nodes[v.Graph.Links[id].To].Steered[match]
		return sent || received
	})
	loaded := slices.ContainsFunc(path, func(id te.LinkID) bool {
		return v.Available(id) < v.Graph.Links[id].Capacity*(1-v.Threshold) && !v.Graph.Links[id].MeasuredAt.IsZero()
	})
	// It would flee its own traffic, and come back, for ever.
	if loaded && !counted && route.Reserved == 0 && len(route.Hops) > 0 {
		return nil, errors.New("no router counts its traffic, so the load on its route may be its own")
	}
	return path, nil
}

// AsSafe reports whether other may replace current without need: it is being
// measured, and can be installed if current can.
func (v *View) AsSafe(other, current te.Path) bool {
	return !v.uncertain(other) && (v.steerable(other) || !v.steerable(current))
}

// Wider reports whether other is enough wider than current to move to. The gain
// must also be a hundredth of a bottleneck's capacity, or full links would trade
// paths over crumbs.
func (v *View) Wider(other, current te.Path, available te.Available) bool {
	next, gained := other.Bottleneck(available)
	link, had := current.Bottleneck(available)
	crumb := min(v.Graph.Links[next].Capacity, v.Graph.Links[link].Capacity) / 100
	return had < gained*(1-v.Threshold) && gained-had > crumb && v.AsSafe(other, current)
}
