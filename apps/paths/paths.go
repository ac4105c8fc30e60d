// Package paths meets Path intents: it finds a route by the intent's objective,
// reserves bandwidth on it, and moves it when a better one appears.
package paths

import (
	"cmp"
	"context"
	"fmt"

	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// App implements controller.App for Paths.
type App struct{}

// Kind implements controller.App.
func (App) Kind() string { return api.KindPath }

// request is a Path resolved against one view.
type request struct {
	spec  *api.Path
	view  *controller.View
	match te.Match
	query te.Query
}

func resolve(view *controller.View, spec *api.Path) (*request, error) {
	match, err := matchOf(view.Graph, spec)
	if err != nil {
		return nil, err
	}
	r := &request{spec: spec, view: view, match: match, query: te.Query{
		Objective: cmp.Or(te.Objective(spec.Objective), te.Widest), Bandwidth: spec.Bandwidth, Available: view.Available,
	}}
	if r.query.From, err = view.Graph.Locate(match.Source); err != nil {
		return nil, err
	}
	if r.query.To, err = view.Graph.Locate(match.Destination); err != nil {
		return nil, err
	}
	if r.query.From == r.query.To {
		return nil, fmt.Errorf("both ends are at %s, so there is nothing to steer", view.Graph.Nodes[r.query.To].Name)
	}
	if spec.Bidirectional {
		// Both directions take the same links, so a link is as wide as its narrower one.
		r.query.Available = func(link te.LinkID) float64 {
			back := view.Graph.Links[link].Reverse
			if back == te.NoLink || view.Graph.Links[back].State != te.LinkUp {
				return te.Unreachable
			}
			return min(view.Available(link), view.Available(back))
		}
	}
	return r, nil
}

func (r *request) plan(path te.Path) *api.Plan {
	plan := &api.Plan{Routes: []*api.Route{r.view.Route(r.match, path, r.spec.Bandwidth)}}
	if r.spec.Bidirectional {
		plan.Routes = append(plan.Routes, r.view.Route(r.match.Reversed(), r.view.Graph.Reverse(path), r.spec.Bandwidth))
	}
	return plan
}

// presumeOwnTraffic keeps a stream that is following the IGP for now from
// blocking its own reservation.
func (r *request) presumeOwnTraffic() {
	g := r.view.Graph
	if r.spec.Bandwidth == 0 || !g.Nodes[r.query.From].Host || !g.Nodes[r.query.To].Host {
		return
	}
	directions := [][2]te.NodeID{{r.query.From, r.query.To}}
	if r.spec.Bidirectional {
		directions = append(directions, [2]te.NodeID{r.query.To, r.query.From})
	}
	for _, ends := range directions {
		if path, err := g.Find(te.Query{From: ends[0], To: ends[1], Objective: te.LeastIGP, Available: r.view.Available}); err == nil {
			r.view.Presume(path, r.spec.Bandwidth)
		}
	}
}

// Plan implements controller.App.
func (App) Plan(_ context.Context, view *controller.View, intent *api.Object) (*api.Plan, error) {
	r, err := resolve(view, intent.Document.GetPath())
	if err != nil {
		return nil, err
	}
	// Without a selector, what flows between two hosts is the Path's. With one,
	// it may be, but that is presumed only of a Path that has been withdrawn.
	if intent.Plan == nil && (selector(r.spec) == te.Match{} || intent.Transition != nil) {
		r.presumeOwnTraffic()
	}
	path, err := view.Find(r.query)
	if err != nil {
		return nil, err
	}
	return r.plan(path), nil
}

// Fault implements controller.App.
func (App) Fault(view *controller.View, intent *api.Object) error {
	for _, route := range intent.Plan.Routes {
		if _, err := view.Trace(route); err != nil {
			return err
		}
	}
	match, err := matchOf(view.Graph, intent.Document.GetPath())
	if err == nil && match != controller.MatchOf(intent.Plan.Routes[0]) {
		err = fmt.Errorf("its ends are now %s", match)
	}
	return err
}
