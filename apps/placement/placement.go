// Package placement meets Application intents: it splits one into tasks, places
// them, steers each transfer by a port of its own, and moves as little as it
// can when the network changes.
package placement

import (
	"context"
	"fmt"
	"slices"

	"github.com/loomway/loomway/compute/place"
	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// App implements controller.App for Applications.
type App struct{}

// Kind implements controller.App.
func (App) Kind() string { return api.KindApplication }

// Admit implements controller.App. Applications never conflict: they queue.
func (App) Admit(*te.Graph, []*api.Document, []*api.Document) error { return nil }

// Plan implements controller.App.
func (App) Plan(ctx context.Context, view *controller.View, intent *api.Object) (*api.Plan, error) {
	// No saving can reach the whole of a cost, so only what must move does.
	const onlyIfForced = 1
	d, err := draw(ctx, view, intent, onlyIfForced)
	if err != nil {
		return nil, err
	}
	return d.finish(ctx)
}

// Fault implements controller.App.
func (App) Fault(view *controller.View, intent *api.Object) error {
	workers := view.Workers()
	for _, slots := range intent.Plan.Slots {
		i := slices.IndexFunc(workers, func(w place.Worker) bool { return w.Node == slots.Node && string(w.Type) == slots.Type })
		if i < 0 {
			return fmt.Errorf("%s no longer offers %s slots", slots.Node, slots.Type)
		}
		if workers[i].Unusable != "" {
			return fmt.Errorf("%s %s", slots.Node, workers[i].Unusable)
		}
		if workers[i].Slots < int(slots.Count) {
			return fmt.Errorf("%s has fewer %s slots than are held", slots.Node, slots.Type)
		}
	}
	for _, route := range intent.Plan.Routes {
		if _, err := view.Trace(route); err != nil {
			return err
		}
	}
	return nil
}

// Improve implements controller.App.
func (App) Improve(ctx context.Context, view *controller.View, intent *api.Object) (*api.Plan, string) {
	for _, route := range intent.Plan.Routes {
		if path, err := view.Trace(route); err != nil || view.Uncertain(path) {
			return nil, "part of a route is not being measured"
		}
	}
	d, err := draw(ctx, view, intent, view.Threshold)
	if err != nil || d.reason == "" || slices.ContainsFunc(d.plan.Transfers, func(t place.Transfer) bool { return view.Uncertain(t.Path) }) {
		return nil, ""
	}
	plan, err := d.finish(ctx)
	if err != nil {
		return nil, ""
	}
	return plan, d.reason
}
