package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/controller/api"
)

const (
	labAS = 65000
	// restartPause is how long a controller that was killed stays dead.
	restartPause = time.Second
	readyTimeout = time.Minute
)

func (l *Lab) startController(life context.Context, speaker net.Addr, targets []target) error {
	folder, peer := l.options.Folder, netip.MustParseAddrPort(speaker.String())
	type mapping = map[string]any
	err := writeYAML(folder.file("loomway.yaml"), mapping{
		"data": folder.file("state"), "listen": folder.Server(),
		"bgp":  mapping{"as": labAS, "routerId": "192.0.2.1", "peers": []mapping{{"address": peer.Addr(), "port": peer.Port(), "as": labAS}}},
		"gnmi": mapping{"interval": "500ms", "targets": targets},
	})
	if err != nil {
		return err
	}
	l.parts.Go(func() {
		for life.Err() == nil {
			if err := l.process(life, "controller", (*exec.Cmd).Start, "serve", "--config", folder.file("loomway.yaml")); life.Err() == nil {
				l.fail("the controller", err)
			}
			select {
			case <-life.Done():
			case <-time.After(restartPause):
			}
		}
	})
	return nil
}

func (l *Lab) awaitReady(ctx context.Context) error {
	timeout := time.After(readyTimeout)
	for {
		unready := l.checkReady(ctx)
		if unready == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-l.failure:
			return err
		case <-timeout:
			return fmt.Errorf("the lab was not ready after %s: %w", readyTimeout, unready)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (l *Lab) checkReady(ctx context.Context) error {
	topology, err := l.Controller.GetTopology(ctx, &api.GetTopologyRequest{})
	if err != nil {
		return errors.New(status.Convert(err).Message())
	}
	for _, source := range topology.Sources {
		if !source.Synced {
			return fmt.Errorf("%s has not synchronised: %s", source.Name, source.Problem)
		}
	}
	measured := slices.DeleteFunc(topology.Links, func(link *api.Link) bool { return link.State != "up" || link.Age == nil || link.Stale })
	if len(measured) < len(l.options.Plan.Ports) {
		return fmt.Errorf("the controller has measured %d of %d links", len(measured), len(l.options.Plan.Ports))
	}
	nodes, err := l.Controller.List(ctx, &api.ListRequest{Filter: &api.Reference{Kind: api.KindComputeNode}})
	for _, node := range l.options.Plan.Nodes {
		if node.Compute != nil && !slices.ContainsFunc(nodes.GetObjects(), func(o *api.Object) bool {
			return o.Key().Name == node.Compute.Name && o.State == api.StateReady
		}) {
			return errors.Join(fmt.Errorf("%s has not registered", node.Compute.Name), err)
		}
	}
	return nil
}
