package controller

import (
	"context"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/compute/place"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/controller/ledger"
	"github.com/loomway/loomway/te"
)

const lostReason = "stopped sending heartbeats"

// world is a snapshot of the network and the compute nodes, with all that is
// booked on them.
type world struct {
	graph     *te.Graph
	workers   []place.Worker
	ledger    *ledger.Ledger
	threshold float64
}

func newWorld(graph *te.Graph, objects []*api.Object, threshold float64) *world {
	w := &world{graph: graph, threshold: threshold}
	var pools []compute.Pool
	for _, object := range objects {
		if spec := object.Document.GetComputeNode(); spec != nil {
			at, unusable := w.locate(object)
			for _, pool := range intent.Pools(spec) {
				pools, w.workers = append(pools, pool), append(w.workers, place.Worker{Pool: pool, At: at, Unusable: unusable})
			}
		}
	}
	w.ledger = ledger.New(graph, pools)
	for _, object := range objects {
		if object.Plan != nil {
			w.ledger.Restore(object.Key().String(), bookingOf(object.Plan))
		}
	}
	return w
}

// locate finds a compute node in the network, or says why it takes no task.
func (w *world) locate(node *api.Object) (at te.NodeID, unusable string) {
	spec := node.Document.GetComputeNode()
	at, found := w.graph.NodeNamed(spec.Name)
	if spec.Address != "" {
		at, found = w.graph.NodeAt(intent.Address(spec.Address))
	}
	switch {
	case node.State == api.StateLost:
		return at, lostReason
	case !found && spec.Address != "":
		return at, "is not in the topology: no router advertises " + spec.Address
	case !found:
		return at, "is not in the topology: no host has that name"
	case len(w.graph.Nodes[at].Addresses) == 0:
		return at, "has no address"
	}
	return at, ""
}

// nodeStatus returns a compute node's state and reason.
func (w *world) nodeStatus(node *api.Object) (state, reason string) {
	switch at, unusable := w.locate(node); {
	case node.State == api.StateLost:
		return api.StateLost, unusable
	case unusable != "":
		return api.StateWaiting, unusable
	case !w.graph.Linked(at):
		return api.StateWaiting, "has no link that is up"
	}
	return api.StateReady, ""
}

// held lists the slots that are booked on a compute node.
func (w *world) held(node *api.Object) (held []*api.Slots) {
	for _, pool := range intent.Pools(node.Document.GetComputeNode()) {
		if count := pool.Slots - w.ledger.FreeSlots("", pool.PoolID); count > 0 {
			held = append(held, &api.Slots{Node: pool.Node, Type: string(pool.Type), Count: uint32(count)})
		}
	}
	return held
}

func (w *world) view(object *api.Object) *View {
	owner := object.Key().String()
	return &View{Graph: w.graph, Available: w.ledger.Available(owner), Threshold: w.threshold, world: w, owner: owner, intent: object}
}

// place has the app plan the intent, and books the plan. An intent that cannot
// be met is left holding nothing.
func (w *world) place(ctx context.Context, app App, view *View, object *api.Object) (*api.Plan, error) {
	plan, err := app.Plan(ctx, view, object)
	if err == nil {
		err = w.book(object, plan)
	}
	if err != nil {
		w.ledger.Release(object.Key().String())
		return nil, err
	}
	return plan, nil
}

func (w *world) book(object *api.Object, plan *api.Plan) error {
	plan.Revision = object.Revision
	return w.ledger.Book(object.Key().String(), bookingOf(plan))
}
