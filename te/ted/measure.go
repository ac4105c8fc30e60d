package ted

import (
	"cmp"
	"time"

	"github.com/loomway/loomway/te"
)

// measure lays the devices' latest reports over the structure.
func (s *structure) measure(now time.Time, devices map[string]*device) *te.Graph {
	g := s.graph.Clone()
	for i := range g.Nodes {
		if d := devices[g.Nodes[i].Device]; d != nil {
			g.Nodes[i].Silent, g.Nodes[i].Steered = d.isStale(d.At, now), d.Steered
		}
	}
	for i, ports := range s.ports {
		link := &g.Links[i]
		near, hasNear := ports.near.lookUp(devices)
		far, hasFar := ports.far.lookUp(devices)

		// A silent device's last word yields to what the other end sees now.
		nearSilent, farSilent := g.Nodes[link.From].Silent, g.Nodes[link.To].Silent
		if near.Down && (!nearSilent || !hasFar || farSilent) || far.Down && (!farSilent || !hasNear || nearSilent) {
			link.State = te.LinkDown
		}
		if speed := cmp.Or(near.Speed, far.Speed); link.CapacityFrom == "" && speed > 0 {
			link.Capacity, link.CapacityFrom = speed, "port speed"
		}

		// What the sender put on the link, else what the receiver took off it.
		rate, by := near.Out, devices[ports.near.device]
		if hasFar && (!hasNear || by.isStale(rate.At, now) && far.In.At.After(rate.At)) {
			rate, by = far.In, devices[ports.far.device]
		}
		if !rate.At.IsZero() {
			link.Load, link.MeasuredAt = rate.Value, rate.At
		}
		from, to := &g.Nodes[link.From], &g.Nodes[link.To]
		unmatched := by == nil && from.Device != "" && !from.Host && !to.Host && link.Load == 0
		link.Stale = nearSilent || unmatched || by != nil && by.isStale(rate.At, now)
	}
	return g
}

func (d *device) isStale(at, now time.Time) bool {
	return at.IsZero() || now.Sub(at) > d.staleAfter
}
