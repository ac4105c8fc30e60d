package simulated

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/te"
)

const (
	step = 5 * time.Millisecond
	// leastShare of a link is what TCP gets however much UDP is offered.
	leastShare = 0.05
)

// flow is TCP, which takes a share of what is left, or UDP at a fixed rate.
type flow struct {
	from, to int
	packet   te.Match
	// offered is in octets a second, and infinite for TCP. left is in octets.
	offered, left float64
}

// Send carries so many bytes to a port on another node, as TCP would.
func (f *Fabric) Send(ctx context.Context, from, to int, port uint16, size int64) error {
	return f.run(ctx, &flow{from, to, f.packet(from, to, te.TCP, port), math.Inf(1), float64(size)})
}

// Flood sends to a port on another node at a rate in bit/s, until ctx ends.
func (f *Fabric) Flood(ctx context.Context, from, to int, port uint16, rate float64) error {
	_ = f.run(ctx, &flow{from, to, f.packet(from, to, te.UDP, port), rate / 8, math.Inf(1)}) // It ends only with ctx.
	return nil
}

func (f *Fabric) packet(from, to int, protocol te.Protocol, port uint16) te.Match {
	const clientPort = 49152
	destination := f.plan.Nodes[to].Addresses[0]
	return te.Match{
		Source: te.Only(te.SameFamily(f.plan.Nodes[from].Addresses, destination)), Destination: te.Only(destination),
		Protocol: protocol, SourcePort: clientPort, DestinationPort: port, HasDSCP: true,
	}
}

func (f *Fabric) run(ctx context.Context, traffic *flow) error {
	unlock := f.settle()
	f.flows = append(f.flows, traffic)
	unlock()
	defer func() {
		defer f.settle()()
		f.flows = slices.DeleteFunc(f.flows, func(other *flow) bool { return other == traffic })
	}()
	for tick, done := time.Tick(step), false; !done; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		unlock := f.settle()
		done = traffic.left <= 0
		unlock()
	}
	return nil
}

// trail is where a flow's packets go: its ports, and the rule that each node used.
type trail struct {
	ports []int
	rules map[int]uint32
}

// follow forwards hop by hop. It fails at a dead end and in a loop.
func (f *Fabric) follow(traffic *flow) (trail, bool) {
	t := trail{rules: map[int]uint32{}}
	for at := traffic.from; len(t.ports) < len(f.plan.Nodes); {
		port, routed := f.routes[at][traffic.packet.Destination.Addr()]
		for _, rule := range f.rules[at] {
			if !rule.Match.Overlaps(traffic.packet) {
				continue
			}
			t.rules[at] = rule.Sequence
			for _, p := range f.plan.Nodes[at].Ports {
				if f.isUp(p) && slices.Contains(f.plan.Ports[blueprint.Peer(p)].Addrs(), rule.NextHop) {
					port, routed = p, true
				}
			}
			break
		}
		if at == traffic.to {
			return t, true
		}
		if !routed || !f.isUp(port) {
			break
		}
		t.ports, at = append(t.ports, port), f.plan.Ports[blueprint.Peer(port)].Node
	}
	return t, false
}

// carry counts the flows for a time, at the rates that they have now.
func (f *Fabric) carry(seconds float64) {
	trails := map[*flow]trail{}
	offered, sharers := map[int]float64{}, map[int]float64{}
	for _, traffic := range f.flows {
		t, arrives := f.follow(traffic)
		if !arrives || traffic.left <= 0 {
			continue
		}
		trails[traffic] = t
		for _, port := range t.ports {
			if traffic.packet.Protocol == te.TCP {
				sharers[port]++
			} else {
				offered[port] += traffic.offered
			}
		}
	}
	for traffic, t := range trails {
		rate := traffic.offered
		for _, port := range t.ports {
			capacity := f.plan.Ports[port].Bandwidth / 8
			if traffic.packet.Protocol == te.TCP {
				rate = min(rate, max(capacity-offered[port], capacity*leastShare)/sharers[port])
			} else {
				rate = min(rate, capacity*traffic.offered/offered[port])
			}
		}
		octets := min(traffic.left, rate*seconds)
		traffic.left -= octets
		for _, port := range t.ports {
			f.sent[port] += octets
		}
		for node, sequence := range t.rules {
			f.matched[node][sequence] += octets
		}
	}
}
