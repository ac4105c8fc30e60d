// Package lab runs a Network for trying Loomway on: a fabric of real or
// simulated nodes, their agents, a stand-in for the IGP, and a controller.
//
// The controller is an ordinary "loomway serve". It is told only where the
// agents and the BGP-LS speaker are, and reaches them out of band.
package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"sync"

	"google.golang.org/grpc"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/lab/simulated"
	"github.com/loomway/loomway/southbound/bgpls"
)

// fabric forwards traffic. Nodes and ports are indexes into the blueprint.
type fabric interface {
	SetPort(port int, up bool) error
	Port(port int) (up bool, sent uint64)
	Changed() <-chan struct{}
	Route(blueprint.Routes) error
	Send(ctx context.Context, from, to int, port uint16, size int64) error
	Flood(ctx context.Context, from, to int, port uint16, rate float64) error
	Close()
}

// realFabric has real packets, and runs programs.
type realFabric interface {
	fabric
	Start(node int, command *exec.Cmd) error
	LacksDelay() bool
}

// Options say what lab to run.
type Options struct {
	Folder Folder
	Plan   *blueprint.Blueprint
	// Executable is the loomway program, for the controller and the agents.
	Executable string
	Simulate   bool
	Log        *slog.Logger
}

// Lab is a running lab. It is safe for concurrent use.
type Lab struct {
	// Controller is a client of the lab's controller.
	Controller api.ControllerClient

	options Options
	claim   claim
	fabric  fabric
	speaker *bgpls.Speaker
	conn    *grpc.ClientConn
	// routing serialises the IGP's runs.
	routing sync.Mutex
	// stopAgent is by node, and returns once that node's agent has stopped.
	stopAgent map[int]func()

	stop    context.CancelFunc
	parts   sync.WaitGroup
	failure chan error
}

// Start builds the lab, and returns once the controller has measured all of it.
// The lab then runs until Close, whatever becomes of ctx.
func Start(ctx context.Context, options Options) (*Lab, error) {
	claim, err := options.Folder.claim()
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	l := &Lab{
		options: options, claim: claim, stop: stop, stopAgent: map[int]func(){}, failure: make(chan error, 1),
		speaker: bgpls.NewSpeaker(bgpls.Identity{AS: labAS, RouterID: netip.MustParseAddr("192.0.2.2")}),
	}
	err = l.launch(life)
	if err == nil {
		err = l.awaitReady(ctx)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = errors.New("the lab was stopped before it was ready")
		}
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Lab) launch(life context.Context) (err error) {
	if l.options.Simulate {
		l.fabric = simulated.Build(l.options.Plan)
	} else if l.fabric, err = buildReal(l.options.Plan); err != nil {
		return err
	}
	if err := l.converge(); err != nil {
		return err
	}
	l.parts.Go(func() { l.followLinks(life) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	l.run(life, "the BGP-LS speaker", func(ctx context.Context) error { return l.speaker.Serve(ctx, listener) })
	if l.conn, err = transport.Dial(l.options.Folder.Server(), ""); err != nil {
		return err
	}
	l.Controller = api.NewControllerClient(l.conn)
	targets, err := l.startAgents(life)
	if err != nil {
		return err
	}
	return l.startController(life, listener.Addr(), targets)
}

// run runs a part of the lab, and returns a function that stops it and waits.
func (l *Lab) run(life context.Context, name string, part func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(life)
	done := make(chan struct{})
	l.parts.Go(func() {
		defer close(done)
		defer cancel()
		if err := part(ctx); ctx.Err() == nil {
			l.fail(name, err)
		}
	})
	return func() { cancel(); <-done }
}

func (l *Lab) fail(name string, cause error) {
	l.options.Log.Warn("a part of the lab stopped", "part", name, "error", cause)
	select {
	case l.failure <- fmt.Errorf("%s stopped: %w", name, cause):
	default:
	}
}

// Close stops everything, and removes the lab's files.
func (l *Lab) Close() error {
	l.stop()
	l.parts.Wait()
	if l.fabric != nil {
		l.fabric.Close()
	}
	var err error
	if l.conn != nil {
		err = l.conn.Close()
	}
	return errors.Join(err, l.claim.clear())
}

// Caveats tell how the lab differs from the Network that it was given.
func (l *Lab) Caveats() []string {
	var caveats []string
	if f, ok := l.fabric.(realFabric); ok && f.LacksDelay() {
		caveats = append(caveats, "This kernel has no netem, so links advertise their delay but do not impose it.")
	}
	if l.options.Plan.HasUsed {
		caveats = append(caveats, "A link with `used` is shaped to, and advertises, the bandwidth that is left.")
	}
	return caveats
}

// StopAgent ends a node's agent, as if the node had hung.
func (l *Lab) StopAgent(name string) error {
	node, err := l.options.Plan.Find(name)
	if err != nil {
		return err
	}
	if l.stopAgent[node] == nil {
		return fmt.Errorf("%s runs no agent", name)
	}
	l.stopAgent[node]()
	return nil
}

func writeFile(name string, data []byte) error { return os.WriteFile(name, data, 0o600) }
