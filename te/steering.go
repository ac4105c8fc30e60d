package te

import (
	"fmt"
	"net/netip"
)

// Steering is what a driver is asked for: that matching packets take the hops.
type Steering struct {
	Match Match
	Hops  []Hop
}

// Hop is one device's part in a Steering.
type Hop struct {
	Device string
	// NextHop is not valid at the far end, which delivers by its own routes.
	NextHop netip.Addr
}

// Steering turns a path into hops, or says why it cannot be installed. A host
// takes part only as the first node, and only if it has a Device.
func (g *Graph) Steering(match Match, path Path) (Steering, error) {
	steering := Steering{Match: match}
	add := func(node *Node, next netip.Addr) error {
		if node.Device == "" {
			return fmt.Errorf("%s has no gNMI target to program", node.Name)
		}
		steering.Hops = append(steering.Hops, Hop{node.Device, next})
		return nil
	}
	for _, id := range path {
		link := &g.Links[id]
		from, to := &g.Nodes[link.From], &g.Nodes[link.To]
		if from.Host && from.Device == "" {
			continue
		}
		next := SameFamily(link.NextHops, match.Destination.Addr())
		if err := add(from, next); err != nil {
			return Steering{}, err
		}
		if !next.IsValid() && !to.Host {
			return Steering{}, fmt.Errorf("the next-hop address on %s is unknown", g.LinkName(id))
		}
	}
	if _, last := g.Ends(path); !g.Nodes[last].Host {
		if err := add(&g.Nodes[last], netip.Addr{}); err != nil {
			return Steering{}, err
		}
	}
	return steering, nil
}

// SameFamily returns the first of the addresses that is of like's IP version,
// or the zero address.
func SameFamily(addresses []netip.Addr, like netip.Addr) netip.Addr {
	for _, address := range addresses {
		if address.Is4() == like.Is4() {
			return address
		}
	}
	return netip.Addr{}
}

// Steerable reports whether a path that takes the link could be installed there.
func (g *Graph) Steerable(id LinkID) bool {
	link := &g.Links[id]
	from, to := &g.Nodes[link.From], &g.Nodes[link.To]
	return (from.Host || from.Device != "") && (to.Host || to.Device != "" && (from.Host || len(link.NextHops) > 0))
}
