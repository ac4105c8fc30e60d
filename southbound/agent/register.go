package agent

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te/unit"
)

// Enlist registers a compute node with the controller and sends its heartbeats
// until ctx ends. It outlasts the controller's absence, and fails only if the
// node is refused.
func Enlist(ctx context.Context, controller api.ControllerClient, node *api.ComputeNode, log *slog.Logger) error {
	registered, reached, interval := false, true, time.Second
	beat := func() error {
		call, cancel := context.WithTimeout(ctx, max(2*interval, 2*time.Second))
		defer cancel()
		if registered {
			_, err := controller.Heartbeat(call, &api.HeartbeatRequest{Node: node.Name}, grpc.WaitForReady(true))
			if status.Code(err) != codes.NotFound {
				return err
			}
		}
		response, err := controller.Register(call, &api.RegisterRequest{Node: node}, grpc.WaitForReady(true))
		if registered = err == nil; registered {
			interval = unit.Seconds(response.HeartbeatInterval)
			log.Info("registered", "node", node.Name)
		}
		return err
	}
	for {
		err := beat()
		if status.Code(err) == codes.InvalidArgument {
			return err
		}
		if err != nil && reached && ctx.Err() == nil {
			log.Warn("cannot reach the controller", "error", err)
		}
		pause := interval
		if reached = err == nil; !reached {
			pause /= 10
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}
