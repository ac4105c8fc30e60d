package controller_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/loomway/loomway/apps/paths"
	"github.com/loomway/loomway/apps/placement"
	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/controller/manifest"
	"github.com/loomway/loomway/controller/store"
	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

// The routes from r1 to r2 are direct with 50, by r3 with 400 and by r4 with 200.
// Beside these hosts, r4 advertises 10.4.0.0/24.
const network = `
kind: Network
name: test
nodes: [{name: r1}, {name: r2}, {name: r3}, {name: r4},
  {name: a, address: 10.0.0.1}, {name: b, address: 10.0.0.2}, {name: c, address: 10.0.0.3},
  {name: near, address: 10.0.1.1}, {name: far, address: 10.0.1.2}]
links:
  - {from: r1, to: r2, bandwidth: 50M, delay: 9ms, teMetric: 90}
  - {from: r1, to: r3, bandwidth: 400M, delay: 3ms}
  - {from: r3, to: r2, bandwidth: 400M, delay: 3ms}
  - {from: r1, to: r4, bandwidth: 200M, delay: 1ms, metric: 20}
  - {from: r4, to: r2, bandwidth: 200M, delay: 1ms, metric: 20}
  - {from: r3, to: r4, bandwidth: 1M, delay: 50ms, metric: 90}
  - {from: a, to: r1, bandwidth: 1G}
  - {from: b, to: r2, bandwidth: 1G}
  - {from: c, to: r2, bandwidth: 1G}
  - {from: near, to: r1, bandwidth: 1G}
  - {from: far, to: r2, bandwidth: 1G}
`

const (
	hold        = 2 * time.Second
	nodeTimeout = 5 * time.Second
	sampling    = 500 * time.Millisecond
)

// harness is a controller on a simulated clock, with a network that the test
// writes the telemetry of, and a driver that confirms what it is told.
type harness struct {
	*testing.T
	api.ControllerClient
	folder string
	plan   *blueprint.Blueprint
	stop   func()

	mu      sync.Mutex
	peer    ted.Peer
	devices map[string]ted.Device
	// muted holds sources that say nothing: routers, or "peer".
	muted map[string]bool
	// cut and foreign are by port. sending is our own traffic, by "source>destination".
	cut     map[int]bool
	foreign map[int]float64
	sending map[string]float64
	beating map[string]bool
	steered []te.Steering
	written map[string]bool
	// stuck routers take no rule, and blind ones count no flow.
	stuck, blind bool
	changed      chan struct{}
}

func scenario(t *testing.T, play func(*harness)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		h := &harness{
			T: t, written: map[string]bool{}, folder: t.TempDir(), changed: make(chan struct{}, 1),
			muted: map[string]bool{}, cut: map[int]bool{}, foreign: map[int]float64{}, sending: map[string]float64{}, beating: map[string]bool{},
		}
		var err error
		h.plan, err = blueprint.New(h.documents(network))
		testkit.Must(t, err)
		h.start()
		defer func() { h.stop() }()
		play(h)
	})
}

func (h *harness) start() {
	disk, err := store.Open(h.folder)
	testkit.Must(h, err)
	db := ted.New()
	h.peer, h.devices = db.AddPeer("peer", "test"), map[string]ted.Device{}
	for _, node := range h.plan.Nodes[:4] {
		h.devices[node.Name] = db.AddDevice(node.Name, "test", 4*sampling)
	}
	core, err := controller.New(controller.Options{
		Store: disk, Topology: db, Apps: []controller.App{paths.App{}, placement.App{}}, Driver: h, Log: slog.New(slog.DiscardHandler),
		Threshold: 0.2, Hold: hold, NodeTimeout: nodeTimeout, WarmUp: 5 * time.Second,
	})
	testkit.Must(h, err)
	server, listener := grpc.NewServer(grpc.WaitForHandlers(true)), bufconn.Listen(1<<20)
	core.Register(server)
	conn, err := grpc.NewClient("passthrough:///", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	testkit.Must(h, err)
	h.ControllerClient = api.NewControllerClient(conn)
	stops := []func(){
		testkit.Start(h, func(ctx context.Context) error { return transport.Serve(ctx, server, listener) }),
		testkit.Start(h, core.Run),
		testkit.Start(h, h.sample),
	}
	h.stop = func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
		testkit.Must(h, errors.Join(conn.Close(), disk.Close()))
	}
	h.pass(sampling)
}

func (h *harness) restart() {
	h.stop()
	h.start()
}

func (h *harness) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// set changes the network, and lets it say so at once.
func (h *harness) set(change func()) {
	h.mu.Lock()
	change()
	h.mu.Unlock()
	h.report()
	synctest.Wait()
}

func (h *harness) port(from, to string) int {
	ports, err := h.plan.Between(from, to)
	testkit.Must(h, err)
	return ports[0]
}

func (h *harness) sample(ctx context.Context) error {
	for tick := time.Tick(sampling); ; {
		h.report()
		for _, name := range []string{"near", "far"} {
			h.mu.Lock()
			beats := h.beating[name]
			h.mu.Unlock()
			if beats {
				_, _ = h.Heartbeat(ctx, &api.HeartbeatRequest{Node: name})
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (h *harness) report() {
	h.mu.Lock()
	defer h.mu.Unlock()
	up := make([]bool, len(h.plan.Ports))
	for port := range up {
		up[port] = !h.cut[port]
	}
	if !h.muted["peer"] {
		keys, objects := []string{}, map[string]ted.Advertisement{}
		for _, object := range h.plan.LinkState(slices.Repeat([]bool{true}, len(up))) {
			keys = append(keys, keyOf(object))
		}
		for _, object := range h.plan.LinkState(up) {
			objects[keyOf(object)] = object
		}
		objects["lan"] = ted.Reach{Router: ted.RouterID{ID: h.plan.Nodes[3].ID.String()}, Prefix: netip.MustParsePrefix("10.4.0.0/24")}
		h.peer.Update(keys, objects)
		h.peer.Synced()
	}
	for _, node := range h.plan.Nodes[:4] {
		if !h.muted[node.Name] {
			h.devices[node.Name].Report(h.measure(node))
		}
	}
}

func keyOf(object ted.Advertisement) string {
	switch o := object.(type) {
	case ted.Router:
		return o.Name
	case ted.Adjacency:
		return o.Local[0].String()
	}
	return object.(ted.Reach).Prefix.String()
}

func (h *harness) measure(node blueprint.Node) ted.Report {
	now := time.Now()
	report := ted.Report{At: now, Ports: map[string]ted.Port{}, Steered: map[te.Match]float64{}}
	own := map[netip.Addr]float64{}
	for _, steering := range h.steered {
		for _, hop := range steering.Hops {
			if rate := h.sending[steering.Match.Source.Addr().String()+">"+steering.Match.Destination.Addr().String()]; hop.Device == node.Name {
				report.Steered[steering.Match] = rate
				own[hop.NextHop] += rate
			}
		}
	}
	if h.blind {
		clear(report.Steered)
	}
	for _, p := range node.Ports {
		port := h.plan.Ports[p]
		load := min(port.Bandwidth, h.foreign[p]+own[h.plan.Ports[blueprint.Peer(p)].Addrs()[0]])
		report.Ports[port.Interface] = ted.Port{Addresses: port.Addresses, In: ted.Rate{Value: h.foreign[blueprint.Peer(p)], At: now}, Out: ted.Rate{Value: load, At: now}}
	}
	return report
}

func (h *harness) Steer(desired []te.Steering) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.steered = desired
}

// Confirm holds back whatever a muted router was not told before it was muted.
func (h *harness) Confirm(steering te.Steering) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, hop := range steering.Hops {
		rule := fmt.Sprint(steering.Match, hop)
		if (h.stuck || h.muted[hop.Device]) && !h.written[rule] {
			return errors.New("a router is stuck")
		}
		h.written[rule] = true
	}
	return nil
}

func (h *harness) Changed() <-chan struct{} { return h.changed }

func (h *harness) steering() []te.Steering {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.steered
}

func (h *harness) documents(text string) []*api.Document {
	bundle, err := manifest.Load([]string{"-"}, strings.NewReader(text))
	testkit.Must(h, err)
	return bundle.Documents
}

func (h *harness) try(text string) error {
	_, err := h.Apply(h.Context(), &api.ApplyRequest{Documents: h.documents(text)})
	synctest.Wait()
	return err
}

func (h *harness) apply(text string) {
	h.Helper()
	testkit.Must(h, h.try(text))
}

func (h *harness) remove(name string) {
	_, err := h.Delete(h.Context(), &api.DeleteRequest{Objects: []*api.Reference{h.get(name).Key().Reference()}})
	testkit.Must(h, err)
	synctest.Wait()
}

func (h *harness) get(name string) *api.Object {
	h.Helper()
	response, err := h.List(h.Context(), &api.ListRequest{Filter: &api.Reference{Name: name}})
	if err != nil || len(response.Objects) != 1 {
		h.Fatalf("looking for %s: %v, %v", name, response, err)
	}
	return response.Objects[0]
}

// expect checks an intent's state, and its route or its tasks' nodes.
func (h *harness) expect(name, want string) {
	h.Helper()
	object := h.get(name)
	words := []string{object.State}
	if object.Plan.GetPlacement() == nil && object.Plan != nil {
		words = append(words, object.Plan.Routes[0].Path...)
	}
	for _, task := range object.Plan.GetPlacement().GetTasks() {
		words = append(words, task.Node)
	}
	testkit.Equal(h, name+" ("+object.Reason+")", strings.Join(words, " "), want)
}

func (h *harness) events(kind string) (reasons []string) {
	response, err := h.ListEvents(h.Context(), &api.ListEventsRequest{})
	testkit.Must(h, err)
	for _, event := range response.Events {
		if event.Type == kind {
			reasons = append(reasons, event.Reason)
		}
	}
	return reasons
}
