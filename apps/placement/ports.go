package placement

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/compute/place"
	"github.com/loomway/loomway/te"
)

// Transfers' ports lie below those that Linux hands out to clients.
const firstPort, lastPort = 20000, 29999

// matches gives each transfer its addresses and a port that no other transfer
// to that host has. A transfer keeps the port that it had.
func (d *draft) matches() ([]te.Match, error) {
	matches := make([]te.Match, len(d.plan.Transfers))
	used := d.view.Ports()
	for i, transfer := range d.plan.Transfers {
		source, destination, err := d.addresses(transfer)
		if err != nil {
			return nil, err
		}
		matches[i] = te.Match{Source: te.Only(source), Destination: te.Only(destination)}
		if route := d.earlierRoute(transfer); route != nil {
			if had := netip.AddrPortFrom(destination, uint16(route.Flow.DestinationPort)); !used[had] {
				matches[i].DestinationPort, used[had] = had.Port(), true
			}
		}
	}
	next := map[netip.Addr]uint16{}
	for i := range matches {
		host := matches[i].Destination.Addr()
		for matches[i].DestinationPort == 0 {
			port := max(next[host], firstPort)
			if port > lastPort {
				return nil, fmt.Errorf("every port from %d to %d on %s is taken", firstPort, lastPort, host)
			}
			if next[host] = port + 1; !used[netip.AddrPortFrom(host, port)] {
				matches[i].DestinationPort = port
			}
		}
	}
	return matches, nil
}

// addresses picks the ends' addresses, those that the user wrote if it can.
func (d *draft) addresses(transfer place.Transfer) (source, destination netip.Addr, err error) {
	data := d.problem.DAG.Data[transfer.Data]
	first, last := d.view.Graph.Ends(transfer.Path)
	from, to := d.view.Graph.Nodes[first], d.view.Graph.Nodes[last]
	destinations := preferring(to.Addresses, func(a netip.Addr) bool {
		return len(to.Addresses) > 1 && slices.Contains(d.problem.DAG.Deliveries, compute.Delivery{Data: transfer.Data, Address: a})
	})
	for _, source := range preferring(from.Addresses, func(a netip.Addr) bool { return slices.Contains(data.Addresses, a) }) {
		if destination := te.SameFamily(destinations, source); destination.IsValid() {
			return source, destination, nil
		}
	}
	return source, destination, fmt.Errorf("%s cannot go from %s to %s: they have no IP version in common", data.Name, from.Name, to.Name)
}

func preferring(addresses []netip.Addr, preferred func(netip.Addr) bool) []netip.Addr {
	if i := slices.IndexFunc(addresses, preferred); i > 0 {
		return slices.Concat(addresses[i:], addresses[:i])
	}
	return addresses
}
