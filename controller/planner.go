package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

// planner admits and previews documents. It needs no store and no driver.
type planner struct {
	topology *ted.DB
	apps     []App
}

func (p planner) appFor(object *api.Object) App {
	kind := object.Key().Kind
	if i := slices.IndexFunc(p.apps, func(app App) bool { return app.Kind() == kind }); i >= 0 {
		return p.apps[i]
	}
	return nil
}

// admit checks valid documents against each other and the stored objects, and
// returns the network as it would be with them.
func (p planner) admit(incoming []*api.Document, stored []*api.Object) (*te.Graph, error) {
	replaced := map[api.Key]bool{}
	for _, document := range incoming {
		replaced[document.Key()] = true
	}
	others := slices.DeleteFunc(documentsOf(stored), func(d *api.Document) bool { return replaced[d.Key()] })
	now := time.Now()
	if slices.ContainsFunc(incoming, func(d *api.Document) bool { return d.GetNetwork() != nil }) {
		without := p.topology.Snapshot(now, intent.Declared(others))
		known := func(name string) bool { _, ok := without.NodeNamed(name); return ok }
		if err := intent.CheckNetworks(incoming, others, known); err != nil {
			return nil, err
		}
	}
	graph := p.topology.Snapshot(now, intent.Declared(slices.Concat(others, incoming)))
	for _, app := range p.apps {
		if err := app.Admit(graph, incoming, others); err != nil {
			return nil, err
		}
	}
	return graph, nil
}

// preview returns what the documents would become on the graph.
func (p planner) preview(ctx context.Context, graph *te.Graph, incoming []*api.Document, stored []*api.Object) ([]*api.Object, error) {
	objects, index := slices.Clone(stored), map[api.Key]int{}
	for i, object := range stored {
		index[object.Key()] = i
	}
	var results []*api.Object
	for _, document := range incoming {
		object := &api.Object{Document: document}
		if i, ok := index[document.Key()]; ok {
			object = amend(stored[i], func(o *api.Object) { o.Document = document })
			if !proto.Equal(document, stored[i].Document) {
				object.Revision++
			}
			objects[i] = object
		} else {
			objects = append(objects, object)
		}
		results = append(results, object)
	}
	w := newWorld(graph, objects, 0)
	for _, object := range results {
		switch app := p.appFor(object); {
		case object.Document.GetComputeNode() != nil:
			object.State, object.Reason = w.nodeStatus(object)
		case app == nil:
			object.State = api.StateDeclared
		default:
			plan, err := w.place(ctx, app, w.view(object), object)
			if object.Plan, object.State, object.Reason = plan, api.StatePlanned, ""; err != nil {
				object.State, object.Reason = api.StateWaiting, err.Error()
			}
		}
	}
	return results, ctx.Err()
}

// PlanOffline plans valid documents, in order, as a controller would that knew
// only them and the topology. It returns an object for each.
func PlanOffline(ctx context.Context, topology *ted.DB, apps []App, documents []*api.Document) ([]*api.Object, error) {
	p := planner{topology, apps}
	graph, err := p.admit(documents, nil)
	if err != nil {
		return nil, err
	}
	// Offline, nothing will ever measure a link's capacity.
	unknown := map[[2]string]bool{}
	for _, link := range graph.Links {
		if link.CapacityFrom == "" {
			unknown[[2]string{graph.Nodes[link.From].Name, graph.Nodes[link.To].Name}] = true
		}
	}
	for i, document := range documents {
		for j, link := range document.GetNetwork().GetLinks() {
			if link.Bandwidth == nil && unknown[[2]string{link.From, link.To}] {
				return nil, &api.FieldError{Document: i, Field: fmt.Sprintf("links[%d].bandwidth", j), Cause: "is required"}
			}
		}
	}
	return p.preview(ctx, graph, documents, nil)
}

func documentsOf(objects []*api.Object) []*api.Document {
	documents := make([]*api.Document, len(objects))
	for i, object := range objects {
		documents[i] = object.Document
	}
	return documents
}
