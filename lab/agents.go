package lab

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"

	"go.yaml.in/yaml/v4"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/lab/simulated"
	"github.com/loomway/loomway/southbound/agent"
)

// target is a gNMI target in the controller's configuration.
type target struct{ Name, Address, Encoding string }

// startAgents runs an agent wherever there is something to manage or register.
func (l *Lab) startAgents(life context.Context) ([]target, error) {
	var targets []target
	for i, node := range l.options.Plan.Nodes {
		managed := l.options.Plan.Managed(i)
		if !managed && node.Compute == nil {
			continue
		}
		prepare := l.realAgent
		if l.options.Simulate {
			prepare = l.simulatedAgent
		}
		address, run, err := prepare(i)
		if err != nil {
			return nil, fmt.Errorf("starting the agent on %s: %w", node.Name, err)
		}
		l.stopAgent[i] = l.run(life, "the agent on "+node.Name, run)
		if managed {
			targets = append(targets, target{node.Name, address, "proto"})
		}
	}
	return targets, nil
}

// realAgent is "loomway agent" in the node's namespace, on a Unix socket.
func (l *Lab) realAgent(i int) (address string, run func(context.Context) error, err error) {
	node, folder := l.options.Plan.Nodes[i], l.options.Folder
	name := "agent-" + url.PathEscape(node.Name)
	name = name[:min(len(name), 200)]
	address = "unix://" + folder.file(fmt.Sprintf("%d.sock", i))
	args := []string{"agent", "--listen", address}
	if node.Compute != nil {
		if err := writeComputeNode(folder.file(name+".yaml"), node.Compute); err != nil {
			return "", nil, err
		}
		args = append(args, "--server", folder.Server(), "--compute", folder.file(name+".yaml"))
	}
	start := func(command *exec.Cmd) error { return l.fabric.(realFabric).Start(i, command) }
	return address, func(ctx context.Context) error { return l.process(ctx, name, start, args...) }, nil
}

func writeComputeNode(file string, node *api.ComputeNode) error {
	data, err := protojson.Marshal(node)
	if err != nil {
		return err
	}
	document := map[string]any{"kind": api.KindComputeNode}
	if err := yaml.Unmarshal(data, &document); err != nil {
		return err
	}
	return writeYAML(file, document)
}

func writeYAML(file string, value any) error {
	data, err := yaml.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(file, data)
}

// simulatedAgent is the same agent over a simulated dataplane, on loopback.
func (l *Lab) simulatedAgent(i int) (address string, run func(context.Context) error, err error) {
	server, err := transport.NewServer(transport.Security{})
	if err != nil {
		return "", nil, err
	}
	listener, err := transport.Listen("127.0.0.1:0", transport.Security{})
	if err != nil {
		return "", nil, err
	}
	agent.Register(server, l.fabric.(*simulated.Fabric).Dataplane(i))
	return listener.Addr().String(), func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return transport.Serve(ctx, server, listener) })
		if node := l.options.Plan.Nodes[i].Compute; node != nil {
			group.Go(func() error { return agent.Enlist(ctx, l.Controller, node, l.options.Log) })
		}
		return group.Wait()
	}, nil
}
