package placement

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/loomway/loomway/compute/place"
	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/unit"
)

// leastShare is the part of a measured link that a transfer is assumed to win
// however full the link is. It makes congestion slow, where zero would be fatal.
const leastShare = 0.01

// draft is a placement that has not been given ports and times yet.
type draft struct {
	view    *controller.View
	problem *place.Problem
	plan    *place.Plan
	// earlier holds the routes of the intent's last plan, if it had one.
	earlier map[arrival]*api.Route
	// reason is why the draft differs from a current plan that could have stood.
	reason string
}

// arrival identifies a transfer from plan to plan.
type arrival struct{ data, host string }

// draw places the intent. If it has a current plan, a task leaves its node only
// to save more than the fraction margin, and a transfer its route likewise.
func draw(ctx context.Context, view *controller.View, object *api.Object, margin float64) (*draft, error) {
	spec := object.Document.GetApplication()
	dag, err := intent.Split(spec)
	if err != nil {
		return nil, err
	}
	r, w := intent.Weights(spec)
	d := &draft{view: view, earlier: map[arrival]*api.Route{}, problem: &place.Problem{
		DAG: dag, Graph: view.Graph, Workers: view.Workers(),
		R: r, W: w, Keep: map[string]string{}, Margin: margin,
		Available: func(id te.LinkID) float64 {
			if link := &view.Graph.Links[id]; link.Stale {
				return link.Capacity * leastShare * leastShare // Worse than any link known to be full.
			} else if !link.MeasuredAt.IsZero() {
				return max(view.Available(id), link.Capacity*leastShare)
			}
			return view.Available(id)
		},
	}}
	for i, transfer := range object.Plan.GetPlacement().GetTransfers() {
		d.earlier[arrival{transfer.Data, transfer.Path[len(transfer.Path)-1]}] = object.Plan.Routes[i]
	}
	if object.HasCurrentPlan() {
		for _, task := range object.Plan.Placement.Tasks {
			d.problem.Keep[task.Name] = task.Node
		}
	}
	if d.plan, err = place.Greedy(ctx, d.problem); err != nil {
		return nil, err
	}
	d.preferSound()
	if object.HasCurrentPlan() {
		d.explainMoves()
		d.keepRoutes(margin < 1)
	}
	return d, nil
}

// preferSound trades a route that could not be installed for one that could.
func (d *draft) preferSound() {
	found := map[[2]te.NodeID]te.Path{}
	for i, transfer := range d.plan.Transfers {
		if d.view.Sound(transfer.Path) {
			continue
		}
		from, to := d.view.Graph.Ends(transfer.Path)
		path, known := found[[2]te.NodeID{from, to}]
		if !known {
			// Greedy has found a path with some bandwidth, so this finds one too.
			path, _ = d.view.Find(te.Query{From: from, To: to, Objective: te.Widest, Bandwidth: math.SmallestNonzeroFloat64, Available: d.problem.Available})
			found[[2]te.NodeID{from, to}] = path
		}
		d.plan.Transfers[i].Path = path
	}
}

func (d *draft) earlierRoute(transfer place.Transfer) *api.Route {
	_, to := d.view.Graph.Ends(transfer.Path)
	return d.earlier[arrival{d.problem.DAG.Data[transfer.Data].Name, d.view.Graph.Nodes[to].Name}]
}

// explainMoves takes its reason from the first task that moves, which the
// others may merely follow.
func (d *draft) explainMoves() {
	for i, assignment := range d.plan.Tasks {
		task, node := d.problem.DAG.Tasks[i].Name, d.problem.Workers[assignment.Worker].Node
		was := d.problem.Keep[task]
		at := slices.IndexFunc(assignment.Candidates, func(c place.Candidate) bool { return d.problem.Workers[c.Worker].Node == was })
		if was == node || at < 0 {
			continue
		}
		if old := assignment.Candidates[at]; old.RuledOut != "" {
			d.reason = was + " " + old.RuledOut
		} else {
			d.reason = fmt.Sprintf("%s costs %s on %s (in %s, compute %s, out %s), and %s on %s",
				task, unit.Duration.Format(old.Cost), was, unit.Duration.Format(old.In), unit.Duration.Format(old.Compute),
				unit.Duration.Format(old.Out), unit.Duration.Format(assignment.Candidates[0].Cost), node)
		}
		return
	}
}

// keepRoutes puts each transfer back on the route that it has, if that still
// stands and starts where the data is, unless widen and the new one is wider.
func (d *draft) keepRoutes(widen bool) {
	g, available := d.view.Graph, d.problem.Available
	for i, transfer := range d.plan.Transfers {
		route := d.earlierRoute(transfer)
		if route == nil {
			continue
		}
		current, err := d.view.Trace(route)
		if err != nil || !d.startsAtData(current, transfer) {
			continue
		}
		link, width := current.Bottleneck(available)
		if width > 0 && (!widen || !d.view.Wider(transfer.Path, current, available)) {
			d.plan.Transfers[i].Path = current
			continue
		}
		_, gained := transfer.Path.Bottleneck(available)
		d.reason = cmp.Or(d.reason, fmt.Sprintf("%s has %s available, and the new route %s",
			g.LinkName(link), unit.Bandwidth.Format(d.view.Available(link)), unit.Bandwidth.Format(gained)))
	}
}

func (d *draft) startsAtData(path te.Path, transfer place.Transfer) bool {
	g := d.view.Graph
	start, _ := g.Ends(path)
	origin, _ := g.Ends(transfer.Path)
	replicas := d.problem.DAG.Data[transfer.Data].Addresses
	return start == origin || slices.ContainsFunc(g.Nodes[start].Addresses, func(a netip.Addr) bool { return slices.Contains(replicas, a) })
}
