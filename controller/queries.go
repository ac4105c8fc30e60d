package controller

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/te"
)

func checkFilter(filter *api.Reference) error {
	if kind := filter.GetKind(); kind != "" && !slices.Contains(api.Kinds(), kind) {
		return status.Errorf(codes.InvalidArgument, "unknown kind %q: give one of %s", kind, strings.Join(api.Kinds(), ", "))
	}
	return nil
}

func (s *server) List(_ context.Context, request *api.ListRequest) (*api.ListResponse, error) {
	response := &api.ListResponse{}
	for _, object := range s.catalog.latest().objects {
		if request.Filter.Selects(object.Key()) {
			response.Objects = append(response.Objects, object)
		}
	}
	return response, checkFilter(request.Filter)
}

func (s *server) ListEvents(_ context.Context, request *api.ListEventsRequest) (*api.ListEventsResponse, error) {
	response := &api.ListEventsResponse{}
	for _, event := range s.catalog.latest().events {
		if request.Filter.Selects(event.Object.Key()) {
			response.Events = append(response.Events, event)
		}
	}
	return response, checkFilter(request.Filter)
}

func (s *server) Preview(ctx context.Context, request *api.PreviewRequest) (*api.PreviewResponse, error) {
	if err := intent.Validate(request.Documents); err != nil {
		return nil, err
	}
	stored := s.catalog.latest().objects
	graph, err := s.admit(request.Documents, stored)
	if err != nil {
		return nil, err
	}
	objects, err := s.preview(ctx, graph, request.Documents, stored)
	return &api.PreviewResponse{Objects: objects}, err
}

func (s *server) GetTopology(context.Context, *api.GetTopologyRequest) (*api.GetTopologyResponse, error) {
	latest := s.catalog.latest()
	response := &api.GetTopologyResponse{}
	for _, source := range s.topology.Sources() {
		response.Sources = append(response.Sources, &api.Source{
			Name: source.Name, Protocol: source.Protocol, Synced: source.Synced, Problem: source.Problem,
		})
	}
	w := newWorld(s.topology.Snapshot(time.Now(), latest.declared), latest.objects, 0)
	for _, node := range w.graph.Nodes {
		message := &api.Node{Name: node.Name, Host: node.Host, Overloaded: node.Overloaded && !node.Host, Device: node.Device, Silent: node.Silent}
		for _, address := range node.Addresses {
			message.Addresses = append(message.Addresses, address.String())
		}
		response.Nodes = append(response.Nodes, message)
	}
	available := w.ledger.Available("")
	for id := range w.graph.Links {
		response.Links = append(response.Links, linkMessage(w, te.LinkID(id), available))
	}
	slices.SortFunc(response.Nodes, func(a, b *api.Node) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(response.Links, func(a, b *api.Link) int { return strings.Compare(a.Name, b.Name) })
	return response, nil
}

func linkMessage(w *world, id te.LinkID, available te.Available) *api.Link {
	link := &w.graph.Links[id]
	message := &api.Link{
		Name: link.Key, From: w.graph.Nodes[link.From].Name, To: w.graph.Nodes[link.To].Name, Interface: link.Interface,
		State: string(link.State), Bandwidth: link.Capacity, BandwidthFrom: link.CapacityFrom, Used: math.Round(link.Load),
		Stale: link.Stale, Delay: link.Delay.Seconds(), Metric: link.Metric, TeMetric: link.TEMetric,
	}
	message.Reserved, message.Steered = w.ledger.Usage(id)
	if link.State == te.LinkUp {
		message.Available = math.Round(min(link.Capacity, available(id)))
	}
	if !link.MeasuredAt.IsZero() {
		message.Age = new(time.Since(link.MeasuredAt).Seconds())
	}
	return message
}
