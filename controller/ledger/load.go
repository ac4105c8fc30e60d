package ledger

import (
	"math"

	"github.com/loomway/loomway/te"
)

// Fractions of a link's capacity.
const (
	// noise is the measured load that counts as none, so that ARP and routing
	// chatter neither break ties between idle links nor refuse an exact fit.
	noise = 0.005
	// saturated is the load from which a link may be dropping packets.
	saturated = 0.9
)

// Available returns what the owner could use of each link: its capacity less
// foreign load and other owners' demand. The owner's own traffic is no obstacle.
func (l *Ledger) Available(owner string) te.Available {
	own := l.account(owner).claims
	return func(id te.LinkID) float64 {
		link := &l.graph.Links[id]
		switch {
		case link.Stale:
			return own[link.Medium].reserved // Unknown is not idle, and not down.
		case link.CapacityFrom == "" && (l.graph.Nodes[link.From].Host || l.graph.Nodes[link.To].Host):
			return math.Inf(1) // An access link is no choice, so let the known links decide.
		}
		foreign := max(0, link.Load-l.steered[link.Medium]-l.presumed[presumption{owner, link.Medium}])
		if !link.MeasuredAt.IsZero() && foreign < noise*link.Capacity {
			foreign = 0
		}
		return max(0, link.Capacity-foreign-(l.booked[link.Medium].demand-own[link.Medium].demand))
	}
}

type presumption struct {
	owner  string
	medium te.LinkID
}

// Presume credits an owner, for this snapshot, with traffic that it may be
// sending unsteered: the rate, or the least foreign load measured along the path.
func (l *Ledger) Presume(owner string, path te.Path, rate float64) {
	for _, id := range path {
		link := &l.graph.Links[id]
		if link.MeasuredAt.IsZero() {
			return
		}
		rate = min(rate, max(0, link.Load-l.steered[link.Medium]))
	}
	for _, id := range path {
		l.presumed[presumption{owner, l.graph.Links[id].Medium}] = rate
	}
}

// Usage returns what is reserved on a link, and how much of its load is ours.
func (l *Ledger) Usage(id te.LinkID) (reserved, steered float64) {
	link := &l.graph.Links[id]
	return l.booked[link.Medium].reserved, min(link.Load, l.steered[link.Medium])
}

// ownRate is how much of the link's measured load is the flow's. It is a whole
// number, so that sums of such rates cancel exactly.
func (l *Ledger) ownRate(flow Flow, link *te.Link) float64 {
	if link.MeasuredAt.IsZero() {
		return 0
	}
	sent, countedSent := l.graph.Nodes[link.From].Steered[flow.Match]
	received, countedReceived := l.graph.Nodes[link.To].Steered[flow.Match]
	var rate float64
	switch {
	case countedSent && countedReceived && link.Load > saturated*link.Capacity:
		// The sender counts what it offers, of which a full link drops some.
		rate = min(sent, received)
	case countedSent:
		rate = sent
	case countedReceived:
		rate = received
	default:
		rate = l.rateElsewhere(flow)
	}
	return math.Round(min(rate, link.Load))
}

// rateElsewhere is the flow's rate by any counter along it, or else its reservation.
func (l *Ledger) rateElsewhere(flow Flow) float64 {
	for _, key := range flow.Links {
		if id, ok := l.graph.LinkKeyed(key); ok {
			if rate, counted := l.graph.Nodes[l.graph.Links[id].From].Steered[flow.Match]; counted {
				return rate
			}
		}
	}
	return flow.Reserved
}
