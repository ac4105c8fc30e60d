package controller

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/loomway/loomway/compute/place"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// View is the world as one intent sees it: what it holds itself counts as free.
type View struct {
	Graph     *te.Graph
	Available te.Available
	// Threshold is the fraction by which a plan must be better to be worth a move.
	Threshold float64

	world  *world
	owner  string
	intent *api.Object
}

// Workers lists the compute nodes' pools, the oldest node first.
func (v *View) Workers() []place.Worker {
	workers := slices.Clone(v.world.workers)
	for i := range workers {
		workers[i].Slots = v.world.ledger.FreeSlots(v.owner, workers[i].PoolID)
	}
	return workers
}

// Ports returns the ports on single hosts that other intents steer traffic to.
func (v *View) Ports() map[netip.AddrPort]bool { return v.world.ledger.Ports(v.owner) }

// Presume takes load along a path for the intent's own, up to a rate, where no
// counter can tell yet. That is at most the least foreign load on any of its links.
func (v *View) Presume(path te.Path, rate float64) { v.world.ledger.Presume(v.owner, path, rate) }

// Route describes a flow over a path, which must not be empty.
func (v *View) Route(match te.Match, path te.Path, reserved float64) *api.Route {
	route := &api.Route{Flow: flowMessage(match), Path: v.Graph.Names(path), Reserved: reserved, Delay: v.Graph.Delay(path).Seconds()}
	for _, link := range path {
		route.Links = append(route.Links, v.Graph.Links[link].Key)
	}
	if link, width := path.Bottleneck(v.Available); !math.IsInf(width, 1) {
		route.Bottleneck, route.Available = v.Graph.LinkName(link), &width
	}
	steering, err := v.Graph.Steering(match, path)
	if err != nil {
		route.Obstacle = err.Error()
	}
	route.Hops = hopMessages(steering.Hops)
	return route
}

// Trace finds a route in this snapshot, or says why it no longer stands. One
// that has never been confirmed does not, if it cannot be and another could.
func (v *View) Trace(route *api.Route) (te.Path, error) {
	path, err := v.follow(route)
	if err != nil || v.intent.Transition == nil || v.Sound(path) {
		return path, err
	}
	from, to := v.Graph.Ends(path)
	if other, err := v.Find(te.Query{From: from, To: to, Objective: te.Widest, Bandwidth: route.Reserved, Available: v.Available}); err == nil && v.Sound(other) {
		return nil, fmt.Errorf("the route from %s to %s cannot be installed, and another can", route.Path[0], route.Path[len(path)])
	}
	return path, nil
}

func (v *View) follow(route *api.Route) (te.Path, error) {
	var path te.Path
	for i, key := range route.Links {
		id, ok := v.Graph.LinkKeyed(key)
		if !ok || v.Graph.Links[id].State != te.LinkUp {
			return nil, fmt.Errorf("the link %s → %s is down", route.Path[i], route.Path[i+1])
		}
		if node := &v.Graph.Nodes[v.Graph.Links[id].From]; i > 0 && !node.Forwards() {
			return nil, fmt.Errorf("%s takes no transit traffic", node.Name)
		}
		path = append(path, id)
	}
	was := steeringOf(route)
	from, err := v.Graph.Locate(was.Match.Source)
	if err != nil {
		return nil, err
	}
	to, err := v.Graph.Locate(was.Match.Destination)
	if err != nil {
		return nil, err
	}
	if first, last := v.Graph.Ends(path); first != from || last != to {
		return nil, fmt.Errorf("the ends are now at %s and %s", v.Graph.Nodes[from].Name, v.Graph.Nodes[to].Name)
	}
	// Next hops that a silent router has not told us are unknown, not changed.
	if now, err := v.Graph.Steering(was.Match, path); err == nil && !v.uncertain(path) && !slices.Equal(now.Hops, was.Hops) {
		return nil, fmt.Errorf("the devices or next hops from %s to %s have changed", route.Path[0], route.Path[len(path)])
	}
	return path, nil
}
