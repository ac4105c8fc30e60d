package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/controller/api"
)

// awaitable lists the states that each kind can be waited for, the default first.
var awaitable = map[string][]string{
	api.KindNetwork:     {api.StateDeclared},
	api.KindComputeNode: {api.StateReady, api.StateLost},
	api.KindApplication: {api.StateInstalled, api.StatePlanned, api.StateWaiting, api.StateFinished},
	api.KindPath:        {api.StateInstalled, api.StatePlanned, api.StateWaiting},
}

func newWait() *cobra.Command {
	var s server
	var timeout time.Duration
	var state string
	cmd := &cobra.Command{
		Use:   "wait KIND NAME",
		Short: "Wait until an intent is installed and confirmed",
		Long: `Wait returns once the object is in the state. If time runs out, it exits with 3
when the intent cannot be met, and otherwise with 1.`,
		Example: "  loomway wait path backup --timeout 30s\n  loomway wait application vr --for planned",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := parseKey(args)
			if err != nil {
				return err
			}
			if states := awaitable[key.Kind]; state == "" {
				state = states[0]
			} else if !slices.Contains(states, state) {
				return usagef("--for takes one of %s", strings.Join(states, ", "))
			}
			return s.with(func(client api.ControllerClient) error { return wait(cmd, client, key, state, timeout) })
		},
	}
	s.addFlags(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "how long to wait")
	cmd.Flags().StringVar(&state, "for", "", "the `state` to wait for (default installed; for a compute node, ready)")
	return cmd
}

func wait(cmd *cobra.Command, client api.ControllerClient, key api.Key, state string, timeout time.Duration) error {
	// Even a timeout of zero should get one look.
	ctx, cancel := context.WithTimeout(cmd.Context(), max(timeout, 500*time.Millisecond))
	defer cancel()
	var last *api.Object
	reached := func(object *api.Object) bool {
		last = object
		return object.State == state || object.State == api.StateFinished || state == api.StatePlanned && object.State == api.StateInstalled
	}
	err := watchUntil(ctx, client, key, reached)
	for status.Code(err) == codes.Unavailable { // The controller may be restarting.
		time.Sleep(100 * time.Millisecond)
		err = watchUntil(ctx, client, key, reached)
	}
	switch {
	case err == nil && last.State == api.StateFinished && state != api.StateFinished:
		return fmt.Errorf("%s has finished: to run it again, edit it, or delete it and apply it anew", key)
	case err == nil:
		fmt.Fprintln(cmd.OutOrStdout(), key, last.State)
		return nil
	case status.Code(err) != codes.DeadlineExceeded:
		return err
	case last == nil:
		return status.Errorf(codes.Unavailable, "no answer within %s", timeout)
	}
	exit := exitFailed
	if last.State == api.StateWaiting {
		exit = exitInfeasible
	}
	return &exitError{exit, strings.TrimSuffix(fmt.Sprintf("%s is still %s after %s: %s", key, last.State, timeout, last.Reason), ": ")}
}

func watchUntil(ctx context.Context, client api.ControllerClient, key api.Key, reached func(*api.Object) bool) error {
	stream, err := client.Watch(ctx, &api.WatchRequest{Filter: key.Reference()}, grpc.WaitForReady(true))
	for exists := false; err == nil; {
		var change *api.WatchResponse
		change, err = stream.Recv()
		switch object := change.GetObject(); {
		case object != nil && reached(object):
			return nil
		case object != nil:
			exists = true
		case change.GetDeleted() != nil, change.GetSynced() && !exists:
			return fmt.Errorf("there is no %s", key)
		}
	}
	return err
}
