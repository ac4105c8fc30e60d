// Package ledger books link bandwidth, task slots and matches, each owner's
// whole or not at all, and tells our own traffic from everyone else's.
//
// A Ledger belongs to one snapshot of the network and to one goroutine.
package ledger

import (
	"fmt"
	"net/netip"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/unit"
)

// Booking is all that one owner holds.
type Booking struct {
	Flows []Flow
	Slots map[compute.PoolID]int
}

// Flow is traffic steered over links, which are named by key.
type Flow struct {
	Match    te.Match
	Links    []string
	Reserved float64
}

// Ledger is the sum of all bookings.
type Ledger struct {
	graph    *te.Graph
	capacity map[compute.PoolID]int

	accounts map[string]*account
	held     map[compute.PoolID]int
	// booked and steered are by medium. steered is the part of the measured
	// load that is ours, and stays where it was measured when a flow moves.
	booked  []claim
	steered []float64

	presumed map[presumption]float64
}

// claim is a share of a link. Its demand is the greater of reservation and
// measured rate, flow by flow, so that no traffic is counted twice.
type claim struct{ reserved, demand float64 }

type account struct {
	Booking
	claims map[te.LinkID]claim
	// rates holds the measured rate of each flow, to take along when it moves.
	rates map[te.Match]float64
}

// New returns an empty ledger.
func New(graph *te.Graph, pools []compute.Pool) *Ledger {
	l := &Ledger{
		graph: graph, capacity: map[compute.PoolID]int{}, accounts: map[string]*account{}, held: map[compute.PoolID]int{},
		booked: make([]claim, len(graph.Links)), steered: make([]float64, len(graph.Links)), presumed: map[presumption]float64{},
	}
	for _, pool := range pools {
		l.capacity[pool.PoolID] = pool.Slots
	}
	return l
}

// Restore enters a booking that was in force when the snapshot was measured.
// It checks nothing: what was granted stays granted when a link shrinks.
func (l *Ledger) Restore(owner string, booking Booking) {
	rates := map[te.Match]float64{}
	a := l.open(booking, func(flow Flow, link *te.Link) float64 {
		rate := l.ownRate(flow, link)
		l.steered[link.Medium] += rate
		rates[flow.Match] = max(rates[flow.Match], rate)
		return rate
	})
	a.rates = rates
	l.enter(owner, a)
}

// Book replaces the owner's booking if all that it adds is free, and otherwise
// changes nothing and says what is short.
func (l *Ledger) Book(owner string, booking Booking) error {
	old := l.account(owner)
	a := l.open(booking, func(flow Flow, _ *te.Link) float64 { return old.rates[flow.Match] })
	a.rates = old.rates
	available := l.Available(owner)
	for _, flow := range booking.Flows {
		if other, tied := l.tie(owner, flow.Match); tied {
			return fmt.Errorf("%s already steers %s, and neither is more specific", other, flow.Match)
		}
		for _, key := range flow.Links {
			id, ok := l.graph.LinkKeyed(key)
			if !ok {
				return fmt.Errorf("there is no link %s", key)
			}
			medium := l.graph.Links[id].Medium
			if need := a.claims[medium].reserved; need > old.claims[medium].reserved && need > available(id) {
				return fmt.Errorf("%s has %s available, not %s", l.graph.LinkName(id), unit.Bandwidth.Format(available(id)), unit.Bandwidth.Format(need))
			}
		}
	}
	for pool, count := range booking.Slots {
		if free := l.FreeSlots(owner, pool); count > free {
			return fmt.Errorf("%s has %d free %s slots, not %d", pool.Node, free, pool.Type, count)
		}
	}
	l.Release(owner)
	l.enter(owner, a)
	return nil
}

// Release frees what the owner holds.
func (l *Ledger) Release(owner string) {
	l.post(l.account(owner), -1)
	delete(l.accounts, owner)
}

// FreeSlots is how many of the pool's slots the owner could have, with its own.
func (l *Ledger) FreeSlots(owner string, pool compute.PoolID) int {
	return max(0, l.capacity[pool]-l.held[pool]+l.account(owner).Slots[pool])
}

// Ports returns the ports on single hosts that the other owners' flows go to.
func (l *Ledger) Ports(owner string) map[netip.AddrPort]bool {
	ports := map[netip.AddrPort]bool{}
	for name, a := range l.accounts {
		for _, flow := range a.Flows {
			if m := flow.Match; name != owner && m.Destination.IsSingleIP() {
				ports[netip.AddrPortFrom(m.Destination.Addr(), m.DestinationPort)] = true
			}
		}
	}
	return ports
}

// tie finds another owner with a flow that competes with the match as its equal.
func (l *Ledger) tie(owner string, match te.Match) (other string, tied bool) {
	for name, a := range l.accounts {
		for _, flow := range a.Flows {
			if name != owner && flow.Match.Ties(match) && (!tied || name < other) {
				other, tied = name, true
			}
		}
	}
	return other, tied
}

func (l *Ledger) account(owner string) *account {
	if a := l.accounts[owner]; a != nil {
		return a
	}
	return &account{}
}

func (l *Ledger) open(booking Booking, rate func(Flow, *te.Link) float64) *account {
	a := &account{Booking: booking, claims: map[te.LinkID]claim{}}
	for _, flow := range booking.Flows {
		for _, key := range flow.Links {
			if id, ok := l.graph.LinkKeyed(key); ok {
				link := &l.graph.Links[id]
				sum := a.claims[link.Medium]
				a.claims[link.Medium] = claim{sum.reserved + flow.Reserved, sum.demand + max(flow.Reserved, rate(flow, link))}
			}
		}
	}
	return a
}

func (l *Ledger) enter(owner string, a *account) {
	l.accounts[owner] = a
	l.post(a, 1)
}

func (l *Ledger) post(a *account, sign int) {
	for medium, c := range a.claims {
		l.booked[medium].reserved += float64(sign) * c.reserved
		l.booked[medium].demand += float64(sign) * c.demand
	}
	for pool, count := range a.Slots {
		l.held[pool] += sign * count
	}
}
