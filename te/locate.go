package te

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// LongestMatches returns the longest of the prefixes that cover target, the
// lowest metric first. There are several when several routers advertise it.
func LongestMatches(prefixes []Prefix, target netip.Prefix) []Prefix {
	var best []Prefix
	for _, p := range prefixes {
		switch {
		case p.Prefix.Bits() > target.Bits() || !p.Prefix.Contains(target.Addr()):
		case len(best) == 0 || p.Prefix.Bits() > best[0].Prefix.Bits():
			best = append(best[:0], p)
		case p.Prefix.Bits() == best[0].Prefix.Bits():
			best = append(best, p)
		}
	}
	slices.SortStableFunc(best, func(a, b Prefix) int { return int(a.Metric) - int(b.Metric) })
	return best
}

// Locate finds where traffic of a prefix enters and leaves: the node that has
// a single address, or the one router that a wider prefix lies behind.
//
// A prefix spread over several routers is refused, since steering all of it to
// one of them could send packets past their destination and round in a loop.
func (g *Graph) Locate(prefix netip.Prefix) (NodeID, error) {
	if prefix.IsSingleIP() {
		if node, ok := g.NodeAt(prefix.Addr()); ok {
			return node, nil
		}
		return 0, fmt.Errorf("no host has the address %s, and no router advertises it", prefix.Addr())
	}
	routers := g.routersWithin(prefix)
	if cover := LongestMatches(g.prefixes, prefix); len(cover) > 0 && (len(routers) == 0 || cover[0].Prefix.Bits() > 0) {
		routers = append(routers, cover[0].Router)
	}
	slices.Sort(routers)
	switch routers = slices.Compact(routers); len(routers) {
	case 0:
		return 0, fmt.Errorf("no router advertises %s", prefix)
	case 1:
		return routers[0], nil
	}
	return 0, fmt.Errorf("%s lies behind several routers, %s and %s among them",
		prefix, g.Nodes[routers[0]].Name, g.Nodes[routers[1]].Name)
}

// routersWithin lists the routers that have some part of the prefix.
func (g *Graph) routersWithin(prefix netip.Prefix) []NodeID {
	var routers []NodeID
	for _, p := range g.prefixes {
		if p.Prefix.Bits() > prefix.Bits() && prefix.Contains(p.Prefix.Addr()) {
			routers = append(routers, p.Router)
		}
	}
	for i, node := range g.Nodes {
		if !slices.ContainsFunc(node.Addresses, prefix.Contains) {
			continue
		}
		if !node.Host {
			routers = append(routers, NodeID(i))
			continue
		}
		for _, link := range g.out[i] {
			if next := g.Links[link].To; !g.Nodes[next].Host {
				routers = append(routers, next)
			}
		}
	}
	return routers
}

// ParsePrefix reads a prefix, or an address as the prefix of it alone.
func ParsePrefix(text string) (netip.Prefix, error) {
	if strings.Contains(text, "/") {
		prefix, err := netip.ParsePrefix(text)
		return prefix.Masked(), err
	}
	address, err := netip.ParseAddr(text)
	return Only(address), err
}

// Only returns the prefix that holds just the address.
func Only(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	return netip.PrefixFrom(address, address.BitLen())
}
