package controller

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/controller/store"
)

// server is the API. This file has the calls that change something.
type server struct {
	api.UnimplementedControllerServer
	*Controller
}

// change stores an update, and has the reconciler look at it.
func (s *server) change(draw func(*update) error) error {
	err := s.catalog.change(draw)
	if err == nil {
		s.wake()
	} else if errors.Is(err, store.ErrTooBig) {
		return status.Error(codes.ResourceExhausted, err.Error())
	}
	return err
}

func notFound(key api.Key) error { return status.Errorf(codes.NotFound, "there is no %s", key) }

func (s *server) Apply(_ context.Context, request *api.ApplyRequest) (*api.ApplyResponse, error) {
	if len(request.Documents) == 0 {
		return nil, status.Error(codes.InvalidArgument, "the request has no documents")
	}
	if err := intent.Validate(request.Documents); err != nil {
		return nil, err
	}
	response := &api.ApplyResponse{}
	return response, s.change(func(u *update) error {
		if _, err := s.admit(request.Documents, u.objects); err != nil {
			return err
		}
		for _, document := range request.Documents {
			object, outcome := u.byKey[document.Key()], "unchanged"
			if object == nil {
				object, outcome = u.edit(document), "created"
			} else if !proto.Equal(object.Document, document) {
				object, outcome = u.edit(document), "updated"
			}
			response.Results = append(response.Results, &api.ApplyResponse_Result{
				Object: document.Key().Reference(), Outcome: outcome, Revision: object.Revision,
			})
		}
		return nil
	})
}

func (s *server) Delete(_ context.Context, request *api.DeleteRequest) (*api.DeleteResponse, error) {
	err := s.change(func(u *update) error {
		for _, reference := range request.Objects {
			if u.byKey[reference.Key()] == nil {
				return notFound(reference.Key())
			}
			u.remove(reference.Key())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, reference := range request.Objects {
		if reference.Kind == api.KindComputeNode {
			s.heartbeats.forget(reference.Name)
		}
	}
	return &api.DeleteResponse{}, nil
}

func (s *server) Finish(_ context.Context, request *api.FinishRequest) (*api.FinishResponse, error) {
	key := api.Key{Kind: api.KindApplication, Name: request.Application}
	return &api.FinishResponse{}, s.change(func(u *update) error {
		object := u.byKey[key]
		if object == nil {
			return notFound(key)
		}
		if object.State != api.StateFinished {
			u.put(amend(object, func(o *api.Object) { o.Plan, o.Transition, o.State, o.Reason = nil, nil, api.StateFinished, "" }))
			u.record(&api.Event{Object: key.Reference(), Type: api.StateFinished, Message: "freed its slots and paths", Reason: "reported finished"})
		}
		return nil
	})
}

func (s *server) Register(_ context.Context, request *api.RegisterRequest) (*api.RegisterResponse, error) {
	if request.Node == nil {
		return nil, status.Error(codes.InvalidArgument, "the request has no node")
	}
	document := &api.Document{Kind: &api.Document_ComputeNode{ComputeNode: request.Node}}
	if err := intent.Validate([]*api.Document{document}); err != nil {
		return nil, err
	}
	s.heartbeats.hear(request.Node.Name, time.Now())
	response := &api.RegisterResponse{HeartbeatInterval: s.options.NodeTimeout.Seconds() / beatsPerTimeout}
	return response, s.change(func(u *update) error {
		if old := u.byKey[document.Key()]; !old.GetRegistered() || !proto.Equal(old.Document, document) {
			u.edit(document).Registered = true
		}
		return nil
	})
}

func (s *server) Heartbeat(_ context.Context, request *api.HeartbeatRequest) (*api.HeartbeatResponse, error) {
	if !s.catalog.latest().byKey[api.Key{Kind: api.KindComputeNode, Name: request.Node}].GetRegistered() {
		return nil, status.Errorf(codes.NotFound, "%q has not registered", request.Node)
	}
	s.heartbeats.hear(request.Node, time.Now())
	return &api.HeartbeatResponse{}, nil
}
