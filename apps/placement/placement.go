// Package placement meets Application intents: it splits one into tasks, places
// them, steers each transfer by a port of its own, and moves as little as it
// can when the network changes.
package placement

import (
	"context"
	"fmt"
	"slices"

	"github.com/loomway/loomway/compute"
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
	workers := map[compute.PoolID]place.Worker{}
	for _, worker := range view.Workers() {
		workers[worker.PoolID] = worker
	}
	for _, slots := range intent.Plan.Slots {
		switch worker, offered := workers[compute.PoolID{Node: slots.Node, Type: compute.Type(slots.Type)}]; {
		case !offered:
			return fmt.Errorf("%s no longer offers %s slots", slots.Node, slots.Type)
		case worker.Unusable != "":
			return fmt.Errorf("%s %s", slots.Node, worker.Unusable)
		case worker.Slots < int(slots.Count):
			return fmt.Errorf("%s has fewer %s slots than are held", slots.Node, slots.Type)
		}
	}
	for _, task := range intent.Plan.Placement.Tasks {
		if now := addressOf(view, workers[compute.PoolID{Node: task.Node, Type: compute.Type(task.Type)}]); now != task.Address {
			return fmt.Errorf("%s is now at %s", task.Node, now)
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
	var current te.Path // Every link that the plan takes.
	for _, route := range intent.Plan.Routes {
		path, err := view.Judge(route)
		if err != nil {
			return nil, err.Error()
		}
		current = append(current, path...)
	}
	d, err := draw(ctx, view, intent, view.Threshold)
	if err != nil || d.reason == "" || slices.ContainsFunc(d.plan.Transfers, func(t place.Transfer) bool { return !view.AsSafe(t.Path, current) }) {
		return nil, ""
	}
	plan, err := d.finish(ctx)
	if err != nil {
		return nil, ""
	}
	return plan, d.reason
}
