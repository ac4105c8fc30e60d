package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/loomway/loomway/apps/paths"
	"github.com/loomway/loomway/apps/placement"
	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/controller/store"
	"github.com/loomway/loomway/southbound/bgpls"
	"github.com/loomway/loomway/southbound/gnmi"
	"github.com/loomway/loomway/te/ted"
)

func apps() []controller.App { return []controller.App{paths.App{}, placement.App{}} }

func addSecurityFlags(cmd *cobra.Command, security *transport.Security) {
	cmd.Flags().StringVar(&security.Cert, "tls-cert", "", "serve TLS with the certificate in this PEM `file`")
	cmd.Flags().StringVar(&security.Key, "tls-key", "", "the PEM `file` of that certificate's key")
	cmd.Flags().BoolVar(&security.Insecure, "insecure", false, "allow plain text on addresses other than loopback")
}

func newServe() *cobra.Command {
	var file, data, listen string
	var security transport.Security
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run the controller",
		Long:    "Serve runs the controller. Stopping it leaves every installed path in place.",
		Example: "  loomway serve\n  loomway serve --config loomway.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := loadConfig(file)
			if err != nil {
				return err
			}
			config.Data, config.Listen = cmp.Or(data, config.Data, defaultData), cmp.Or(listen, config.Listen, defaultServer)
			p := &program{config: config, log: newLogger(cmd), security: transport.Security{
				Cert: cmp.Or(security.Cert, config.Tls.GetCert()), Key: cmp.Or(security.Key, config.Tls.GetKey()),
				Insecure: security.Insecure || config.Insecure,
			}}
			defer p.close()
			if err := p.wire(); err != nil {
				return err
			}
			return p.run(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&file, "config", "", "the configuration `file`")
	cmd.Flags().StringVar(&data, "data", "", "the store's `folder` (default "+defaultData+")")
	cmd.Flags().StringVar(&listen, "listen", "", "the API's `address`, HOST:PORT or unix://PATH (default "+defaultServer+")")
	addSecurityFlags(cmd, &security)
	return cmd
}

// program is the parts of a running controller.
type program struct {
	config   *api.Config
	security transport.Security
	log      *slog.Logger

	parts  []func(context.Context) error
	opened []io.Closer
}

// wire opens and connects every part, and starts none.
func (p *program) wire() error {
	server, err := transport.NewServer(p.security)
	if err != nil {
		return usagef("%v", err)
	}
	listener, err := transport.Listen(p.config.Listen, p.security)
	if err != nil {
		return err
	}
	p.opened = append(p.opened, listener)

	topology, timing := ted.New(), timingOf(p.config)
	if err := p.wireBGP(topology); err != nil {
		return err
	}
	if err := p.wireHTTP(topology); err != nil {
		return err
	}
	targets, err := p.dialTargets()
	if err != nil {
		return err
	}
	devices := gnmi.New(topology, targets, timing.interval, p.log)

	disk, err := store.Open(p.config.Data)
	if err != nil {
		return err
	}
	p.opened = append(p.opened, disk)
	core, err := controller.New(controller.Options{
		Store: disk, Topology: topology, Apps: apps(), Driver: devices, Log: p.log,
		Threshold: timing.threshold, Hold: timing.hold, NodeTimeout: timing.nodeTimeout, WarmUp: timing.warmUp,
	})
	if err != nil {
		return err
	}

	core.Register(server)
	reflection.Register(server)
	checks := health.NewServer()
	checks.SetServingStatus(api.Controller_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, checks)
	p.parts = append(p.parts, devices.Run, core.Run, func(ctx context.Context) error { return transport.Serve(ctx, server, listener) })
	p.log.Info("serving", "address", listener.Addr().String(), "data", p.config.Data)
	return nil
}

func (p *program) wireBGP(topology *ted.DB) (err error) {
	config := p.config.Bgp
	if config == nil {
		return nil
	}
	var listener net.Listener
	if config.Listen != "" {
		if listener, err = net.Listen("tcp", config.Listen); err != nil {
			return err
		}
		p.opened = append(p.opened, listener)
	}
	local := bgpls.Identity{AS: config.As, RouterID: intent.Address(config.RouterId)}
	p.parts = append(p.parts, bgpls.NewCollector(topology, local, bgpPeers(config), listener, p.log).Run)
	return nil
}

func (p *program) dialTargets() ([]gnmi.Target, error) {
	var targets []gnmi.Target
	for _, target := range p.config.Gnmi.GetTargets() {
		conn, err := transport.Dial(target.Address, target.Ca)
		if err != nil {
			return nil, usagef("gNMI target %s: %v", target.Name, err)
		}
		p.opened, targets = append(p.opened, conn), append(targets, gnmi.Target{Name: target.Name, Conn: conn, Encoding: target.Encoding})
	}
	return targets, nil
}

func (p *program) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, part := range p.parts {
		group.Go(func() error { return part(ctx) })
	}
	return group.Wait()
}

func (p *program) close() {
	for _, closer := range slices.Backward(p.opened) {
		if err := closer.Close(); err != nil && !errors.Is(err, net.ErrClosed) {
			p.log.Warn("closing", "what", fmt.Sprintf("%T", closer), "error", err)
		}
	}
}
