// Package paths meets Path intents: it finds a route by the intent's objective,
// reserves bandwidth on it, and moves it when a better one appears.
package paths

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/unit"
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

// find prefers a path that is being measured, since a silent router can
// probably not be programmed either.
func (r *request) find() (te.Path, error) {
	certain := r.query
	certain.Available = func(link te.LinkID) float64 {
		if r.view.Uncertain(te.Path{link}) {
			return te.Unreachable
		}
		return r.query.Available(link)
	}
	if path, err := r.view.Graph.Find(certain); err == nil {
		return path, nil
	}
	return r.view.Graph.Find(r.query)
}

func (r *request) plan(path te.Path) *api.Plan {
	plan := &api.Plan{Routes: []*api.Route{r.view.Route(r.match, path, r.spec.Bandwidth)}}
	if r.spec.Bidirectional {
		plan.Routes = append(plan.Routes, r.view.Route(r.match.Reversed(), r.view.Graph.Reverse(path), r.spec.Bandwidth))
	}
	return plan
}

// Plan implements controller.App.
func (App) Plan(_ context.Context, view *controller.View, intent *api.Object) (*api.Plan, error) {
	r, err := resolve(view, intent.Document.GetPath())
	if err != nil {
		return nil, err
	}
	path, err := r.find()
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

// Improve implements controller.App.
func (App) Improve(_ context.Context, view *controller.View, intent *api.Object) (*api.Plan, string) {
	r, err := resolve(view, intent.Document.GetPath())
	if err != nil {
		return nil, ""
	}
	current, err := view.Trace(intent.Plan.Routes[0])
	if err != nil {
		return nil, ""
	}
	if view.Uncertain(current) {
		return nil, "part of the route is not being measured"
	}
	link, width := current.Bottleneck(r.query.Available)
	if view.Available(link) > width {
		link = view.Graph.Links[link].Reverse // It is the way back that is narrow.
	}
	narrow := fmt.Sprintf("%s has %s available", view.Graph.LinkName(link), unit.Bandwidth.Format(width))
	short := width < r.spec.Bandwidth
	if other, err := r.find(); err == nil && !view.Uncertain(other) {
		if (short || r.query.Objective == te.Widest) && view.Wider(other, current, r.query.Available) {
			_, gained := other.Bottleneck(r.query.Available)
			return r.plan(other), fmt.Sprintf("%s, and the new route %s", narrow, unit.Bandwidth.Format(gained))
		}
		if reason := r.shorter(other, current); reason != "" {
			return r.plan(other), reason
		}
	}
	if short {
		return nil, "congested, with no better route: " + narrow
	}
	return nil, ""
}

// shorter gives the reason to take a shorter path, if it is worth a move.
func (r *request) shorter(other, current te.Path) string {
	g, objective := r.view.Graph, r.query.Objective
	cost, was := g.Cost(other, objective), g.Cost(current, objective)
	switch {
	case objective == te.Widest:
		return ""
	case objective == te.LeastTime && cost < was*(1-r.view.Threshold):
		return fmt.Sprintf("the new route has a delay of %s, against %s", g.Delay(other), g.Delay(current))
	case objective != te.LeastTime && cost < was:
		// Metrics are set, not measured, so they need no threshold against noise.
		return fmt.Sprintf("the new route has %s metric %.0f, against %.0f", strings.ToUpper(string(objective)), cost, was)
	}
	return ""
}
