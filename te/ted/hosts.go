package ted

import (
	"net/netip"
	"slices"

	"github.com/loomway/loomway/te"
)

// attachHosts gives an access link to each host that has no link, and makes
// hosts of the mentioned addresses that some router advertises.
func (m *merger) attachHosts(mentioned []DeclaredNode) {
	known := map[netip.Addr]bool{}
	for _, node := range m.nodes {
		for _, address := range node.Addresses {
			known[address] = true
		}
	}
	for _, host := range mentioned {
		if known[host.Address] || len(te.LongestMatches(m.prefixes, te.Only(host.Address))) == 0 {
			continue
		}
		if _, taken := m.byName[host.Name]; taken || host.Name == "" {
			host.Name = host.Address.String()
		}
		known[host.Address] = true
		m.declareNodes([]DeclaredNode{host})
	}

	// A host that link state describes has its links there, or has lost them.
	linked := make([]bool, len(m.nodes))
	for _, node := range m.byRouter {
		linked[node] = true
	}
	for _, d := range m.links {
		linked[d.from], linked[d.to] = true, true
	}
	firstOnPort := map[portRef]*draft{}
	for i, node := range m.nodes {
		if node.Host && !linked[i] {
			m.attach(te.NodeID(i), firstOnPort)
		}
	}
}

func (m *merger) attach(host te.NodeID, firstOnPort map[portRef]*draft) {
	address := m.nodes[host].Addresses[0]
	matches := te.LongestMatches(m.prefixes, te.Only(address))
	if len(matches) == 0 {
		return
	}
	// An area's border routers repeat its prefixes, so prefer one that is on the subnet.
	router := matches[max(0, slices.IndexFunc(matches, func(p te.Prefix) bool {
		return m.portToward(p.Router, address).port != ""
	}))].Router
	up, down := m.addLink(host, router, ""), m.addLink(router, host, "")
	up.reverse, down.reverse = down, up
	down.port = m.portToward(router, address)
	if first := firstOnPort[down.port]; first != nil {
		down.medium, up.medium = first, first.reverse
	} else if down.port.port != "" {
		firstOnPort[down.port] = down
	}
}

// portToward finds the router's interface on the smallest subnet with the address.
func (m *merger) portToward(router te.NodeID, address netip.Addr) portRef {
	var found portRef
	longest := -1
	if d := m.devices[m.nodes[router].Device]; d != nil {
		for name, port := range d.Ports {
			for _, subnet := range port.Addresses {
				if bits := subnet.Bits(); subnet.Contains(address) && (bits > longest || bits == longest && name < found.port) {
					found, longest = portRef{d.Name, name}, bits
				}
			}
		}
	}
	return found
}
