package controller

import (
	"google.golang.org/grpc"

	"github.com/loomway/loomway/controller/api"
)

// Watch compares editions, so a slow watcher costs no memory and delays nobody.
func (s *server) Watch(request *api.WatchRequest, stream grpc.ServerStreamingServer[api.WatchResponse]) error {
	if err := checkFilter(request.Filter); err != nil {
		return err
	}
	sent := s.catalog.latest()
	changes := changesSince(&edition{events: sent.events}, sent, request.Filter)
	changes = append(changes, &api.WatchResponse{Change: &api.WatchResponse_Synced{Synced: true}})
	for {
		for _, change := range changes {
			if err := stream.Send(change); err != nil {
				return err
			}
		}
		select {
		case <-stream.Context().Done():
			return stream.Context().Err()
		case <-sent.superseded:
		}
		latest := s.catalog.latest()
		changes, sent = changesSince(sent, latest, request.Filter), latest
	}
}

func changesSince(old, latest *edition, filter *api.Reference) []*api.WatchResponse {
	var changes []*api.WatchResponse
	for _, event := range latest.events {
		if event.Sequence > old.lastEvent() && filter.Selects(event.Object.Key()) {
			changes = append(changes, &api.WatchResponse{Change: &api.WatchResponse_Event{Event: event}})
		}
	}
	for _, object := range old.objects {
		if key := object.Key(); latest.byKey[key] == nil && filter.Selects(key) {
			changes = append(changes, &api.WatchResponse{Change: &api.WatchResponse_Deleted{Deleted: key.Reference()}})
		}
	}
	for _, object := range latest.objects {
		if key := object.Key(); old.byKey[key] != object && filter.Selects(key) {
			changes = append(changes, &api.WatchResponse{Change: &api.WatchResponse_Object{Object: object}})
		}
	}
	return changes
}
