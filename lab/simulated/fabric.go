// Package simulated is a lab without packets, for machines that grant no
// namespaces. Traffic is a rate that follows each router's rules and routes,
// and moves its counters, so the real agent can serve it over gNMI.
package simulated

import (
	"context"
	"sync"
	"time"

	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/southbound/agent"
	"github.com/loomway/loomway/southbound/openconfig"
)

// Fabric is the routers and links of one simulated lab.
type Fabric struct {
	plan    *blueprint.Blueprint
	changed chan struct{}

	mu     sync.Mutex
	routes blueprint.Routes
	// lowered and sent are by port; rules and matched by node.
	lowered []bool
	sent    []float64
	rules   [][]openconfig.Rule
	matched []map[uint32]float64
	flows   []*flow
	// countedTo is the time up to which the flows have been counted.
	countedTo time.Time
	// flapped is closed, and replaced, when a port changes.
	flapped chan struct{}
}

// Build makes the lab, without routes.
func Build(plan *blueprint.Blueprint) *Fabric {
	f := &Fabric{
		plan: plan, changed: make(chan struct{}, 1), flapped: make(chan struct{}), countedTo: time.Now(),
		routes: make(blueprint.Routes, len(plan.Nodes)), lowered: make([]bool, len(plan.Ports)), sent: make([]float64, len(plan.Ports)),
		rules: make([][]openconfig.Rule, len(plan.Nodes)),
	}
	for range plan.Nodes {
		f.matched = append(f.matched, map[uint32]float64{})
	}
	return f
}

// settle locks the fabric, with all traffic counted up to now.
func (f *Fabric) settle() (unlock func()) {
	f.mu.Lock()
	now := time.Now()
	f.carry(now.Sub(f.countedTo).Seconds())
	f.countedTo = now
	return f.mu.Unlock
}

// Close has nothing to remove.
func (f *Fabric) Close() {}

// Changed signals that a port has gone up or down.
func (f *Fabric) Changed() <-chan struct{} { return f.changed }

// SetPort raises or lowers one end of a link.
func (f *Fabric) SetPort(port int, up bool) error {
	defer f.settle()()
	f.lowered[port] = !up
	close(f.flapped)
	f.flapped = make(chan struct{})
	select {
	case f.changed <- struct{}{}:
	default:
	}
	return nil
}

func (f *Fabric) isUp(port int) bool { return !f.lowered[port] && !f.lowered[blueprint.Peer(port)] }

// Port reports whether a port is up, and the octets that it has sent.
func (f *Fabric) Port(port int) (up bool, sent uint64) {
	defer f.settle()()
	return f.isUp(port), uint64(f.sent[port])
}

// Route makes these the IGP's routes.
func (f *Fabric) Route(routes blueprint.Routes) error {
	defer f.settle()()
	f.routes = routes
	return nil
}

// Dataplane returns a node as the agent sees it.
func (f *Fabric) Dataplane(node int) agent.Dataplane { return router{f, node} }

type router struct {
	fabric *Fabric
	node   int
}

func count(octets float64) agent.Count {
	const frameSize = 1514
	return agent.Count{Packets: uint64(octets / frameSize), Octets: uint64(octets)}
}

func (r router) Ports() ([]agent.Port, error) {
	f := r.fabric
	defer f.settle()()
	var ports []agent.Port
	for i, p := range f.plan.Nodes[r.node].Ports {
		port := f.plan.Ports[p]
		ports = append(ports, agent.Port{
			Name: port.Interface, Index: uint32(i + 1), Up: f.isUp(p), Addresses: port.Addresses, Speed: port.Bandwidth,
			In: count(f.sent[blueprint.Peer(p)]), Out: count(f.sent[p]),
		})
	}
	return ports, nil
}

func (r router) WatchPorts(ctx context.Context, changed func()) error {
	for {
		r.fabric.mu.Lock()
		flapped := r.fabric.flapped
		r.fabric.mu.Unlock()
		changed()
		select {
		case <-ctx.Done():
			return nil
		case <-flapped:
		}
	}
}

func (r router) Rules() ([]openconfig.Rule, error) {
	defer r.fabric.settle()()
	return r.fabric.rules[r.node], nil
}

func (r router) Counters() (map[uint32]agent.Count, error) {
	defer r.fabric.settle()()
	counts := map[uint32]agent.Count{}
	for sequence, octets := range r.fabric.matched[r.node] {
		counts[sequence] = count(octets)
	}
	return counts, nil
}

func (r router) Program(rules []openconfig.Rule) error {
	f := r.fabric
	defer f.settle()()
	matched := map[uint32]float64{}
	for _, rule := range rules {
		matched[rule.Sequence] = f.matched[r.node][rule.Sequence]
	}
	f.rules[r.node], f.matched[r.node] = rules, matched
	return nil
}
