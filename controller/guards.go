package controller

import (
	"fmt"
	"time"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

// pause says why nothing may be planned or moved just now, if that is so:
// the sources have not had their time yet, or most routers have fallen silent,
// which is likelier our fault than theirs.
func (r *reconciler) pause(now time.Time, sources []ted.Source, graph *te.Graph) (string, error) {
	if unsynced := neverSynced(sources); !r.warm && unsynced != "" && now.Sub(r.started) < r.options.WarmUp {
		return unsynced, nil
	}
	r.warm = true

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
