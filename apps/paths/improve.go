package paths

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/unit"
)

// Improve implements controller.App.
func (App) Improve(_ context.Context, view *controller.View, intent *api.Object) (*api.Plan, string) {
	r, err := resolve(view, intent.Document.GetPath())
	if err != nil {
		return nil, err.Error()
	}
	current, err := view.Judge(intent.Plan.Routes[0])
	if err != nil {
		return nil, err.Error()
	}
	link, width := current.Bottleneck(r.query.Available)
	if view.Available(link) > width {
		link = view.Graph.Links[link].Reverse // It is the way back that is narrow.
	}
	narrow := fmt.Sprintf("%s has %s available", view.Graph.LinkName(link), unit.Bandwidth.Format(width))
	squeezed := width < r.spec.Bandwidth

	if other, err := view.Find(r.cautious(current)); err == nil && view.AsSafe(other, current) {
		if squeezed || r.query.Objective == te.Widest && view.Wider(other, current, r.query.Available) {
			_, gained := other.Bottleneck(r.query.Available)
			return r.plan(other), fmt.Sprintf("%s, and the new route %s", narrow, unit.Bandwidth.Format(gained))
		}
		if reason := r.shorter(other, current); reason != "" {
			return r.plan(other), reason
		}
	}
	if squeezed {
		return nil, "congested, with no better route: " + narrow
	}
	return nil, ""
}

// cautious rules out new links on which the reservation barely fits beside
// others' traffic, since the next sample might squeeze it off them again.
func (r *request) cautious(current te.Path) te.Query {
	query := r.query
	query.Available = func(link te.LinkID) float64 {
		available := r.query.Available(link)
		others := max(0, r.view.Graph.Links[link].Capacity-available)
		if available < query.Bandwidth+r.view.Threshold*min(query.Bandwidth, others) && !slices.Contains(current, link) {
			return te.Unreachable
		}
		return available
	}
	return query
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
