package controller

import (
	"fmt"
	"slices"
	"time"

	"github.com/loomway/loomway/compute/place"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

// pause says why nothing may be planned or moved just now, if that is so:
// the sources have not had their time yet, or most routers have fallen silent,
// which is likelier our fault than theirs.
func (r *reconciler) pause(now time.Time, sources []ted.Source, graph *te.Graph) (string, error) {
	if unsynced := neverSynced(sources, func(ted.Source) bool { return true }); unsynced != "" && now.Sub(r.started) < r.options.WarmUp {
		return unsynced, nil
	}

	silent, routers := 0, 0
	for _, node := range graph.Nodes {
		if node.Device != "" && !node.Host {
			routers++
			if node.Silent {
				silent++
			}
		}
	}
	frozen, pause := silent >= fewestSilent && 2*silent > routers, ""
	event := &api.Event{Type: api.EventResumed, Message: "planning again", Reason: fmt.Sprintf("%d of %d routers are silent", silent, routers)}
	if frozen {
		event.Type, event.Message, pause = api.EventFrozen, "changing nothing", "frozen: "+event.Reason
		r.heartbeats.excuse(now)
	}
	if frozen != r.frozen {
		if err := r.commit(func(u *update) { u.record(event) }); err != nil {
			return "", err
		}
		r.frozen = frozen
	}
	return pause, nil
}

// neverSynced names a source that matters and has not synchronised since the start.
func neverSynced(sources []ted.Source, matters func(ted.Source) bool) string {
	if i := slices.IndexFunc(sources, func(s ted.Source) bool { return !s.EverSynced && matters(s) }); i >= 0 {
		return fmt.Sprintf("waiting for the %s source %s to synchronise", sources[i].Protocol, sources[i].Name)
	}
	return ""
}

// doubt says why the fault in a plan from before the start may be no more than
// our own ignorance, if it may. Missing is not down; a reported loss is.
func (r *round) doubt(plan *api.Plan) string {
	g := r.world.graph
	down := slices.ContainsFunc(linksOf(plan), func(key string) bool {
		id, ok := g.LinkKeyed(key)
		return ok && g.Links[id].State == te.LinkDown
	})
	lost := slices.ContainsFunc(r.world.workers, func(w place.Worker) bool {
		return w.Unusable == lostReason && slices.ContainsFunc(plan.Slots, func(s *api.Slots) bool { return s.Node == w.Node })
	})
	if down || lost {
		return ""
	}
	return neverSynced(r.sources, func(source ted.Source) bool {
		// A device matters only to a router that is not recognised without it.
		return source.LinkState || !slices.ContainsFunc(g.Nodes, func(n te.Node) bool { return n.Device == source.Name }) &&
			slices.ContainsFunc(plan.Routes, func(route *api.Route) bool {
				return slices.ContainsFunc(route.Hops, func(hop *api.Route_Hop) bool { return hop.Device == source.Name })
			})
	})
}

// superviseNodes stores which compute nodes are lost, so that a restart does
// not take them for alive, and returns the catalog as it then is.
func (r *reconciler) superviseNodes(now time.Time) (*edition, error) {
	err := r.commit(func(u *update) {
		for _, object := range u.objects {
			lost := r.heartbeats.isLost(object, now)
			if lost == (object.State == api.StateLost) {
				continue
			}
			event := &api.Event{Object: object.Key().Reference(), Type: api.StateReady, Message: "takes tasks", Reason: "sends heartbeats again"}
			node := amend(object, func(o *api.Object) { o.State, o.Reason = api.StateReady, "" })
			if lost {
				event.Type, event.Message, event.Reason = api.StateLost, "takes no task", lostReason
				node.State, node.Reason = api.StateLost, lostReason
			}
			u.put(node)
			u.record(event)
		}
	})
	return r.catalog.latest(), err
}

// commit changes the catalog, and logs the events that this recorded.
func (c *Controller) commit(draw func(*update)) error {
	var events []*api.Event
	err := c.catalog.change(func(u *update) error {
		draw(u)
		events = u.batch.Events
		return nil
	})
	if err != nil {
		return err
	}
	for _, event := range events {
		object := "controller"
		if event.Object != nil {
			object = event.Object.Key().String()
		}
		c.options.Log.Info(event.Type, "object", object, "change", event.Message, "reason", event.Reason)
	}
	return nil
}
