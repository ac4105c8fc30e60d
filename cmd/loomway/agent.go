package main

import (
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/reflection"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/controller/manifest"
	"github.com/loomway/loomway/southbound/agent"
	"github.com/loomway/loomway/southbound/agent/kernel"
)

type agentOptions struct {
	listen, compute string
	security        transport.Security
	controller      server
}

func newAgent() *cobra.Command {
	var o agentOptions
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Make this Linux machine a managed router, or a compute node",
		Long: `The agent serves the kernel's interface counters over gNMI, and turns OpenConfig
policy forwarding into policy routes. It touches only its own rules, and leaves
them in place when it stops. With --compute, it also registers the machine with
the controller and sends heartbeats.`,
		Example: `  loomway agent --listen :9339 --tls-cert r1.pem --tls-key r1.key
  loomway agent --compute edge-1.yaml --server controller:7400 --tls-ca ca.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	cmd.Flags().StringVar(&o.listen, "listen", "127.0.0.1:9339", "gNMI's `address`, HOST:PORT or unix://PATH")
	cmd.Flags().StringVar(&o.compute, "compute", "", "a `file` with the ComputeNode to register")
	addSecurityFlags(cmd, &o.security)
	o.controller.addFlags(cmd)
	return cmd
}

func (o *agentOptions) run(cmd *cobra.Command) error {
	node, err := o.loadNode(cmd)
	if err != nil {
		return err
	}
	server, err := transport.NewServer(o.security)
	if err != nil {
		return usagef("%v", err)
	}
	listener, err := transport.Listen(o.listen, o.security)
	if err != nil {
		return err
	}
	defer listener.Close()
	log := newLogger(cmd)
	plane, err := kernel.Open(log)
	if err != nil {
		return err
	}
	agent.Register(server, plane)
	reflection.Register(server)
	log.Info("serving gNMI", "address", listener.Addr().String())

	group, ctx := errgroup.WithContext(cmd.Context())
	group.Go(func() error { return transport.Serve(ctx, server, listener) })
	if node != nil {
		group.Go(func() error {
			return o.controller.with(func(client api.ControllerClient) error { return agent.Enlist(ctx, client, node, log) })
		})
	}
	return group.Wait()
}

func (o *agentOptions) loadNode(cmd *cobra.Command) (*api.ComputeNode, error) {
	if o.compute == "" {
		return nil, nil
	}
	bundle, err := manifest.Load([]string{o.compute}, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	if node := bundle.Documents[0].GetComputeNode(); node != nil && len(bundle.Documents) == 1 {
		return node, nil
	}
	return nil, usagef("%s must hold one ComputeNode, and nothing else", o.compute)
}
