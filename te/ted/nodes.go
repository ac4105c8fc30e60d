package ted

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/loomway/loomway/te"
)

// node returns the node of that name, making it if need be.
func (m *merger) node(name string) te.NodeID {
	id, ok := m.byName[name]
	if !ok {
		id = te.NodeID(len(m.nodes))
		m.byName[name] = id
		m.nodes = append(m.nodes, te.Node{Name: name})
		if m.devices[name] != nil {
			m.nodes[id].Device = name
		}
	}
	return id
}

func (m *merger) declareNodes(declared []DeclaredNode) {
	for _, d := range declared {
		if id := m.node(d.Name); d.Address.IsValid() {
			m.nodes[id].Host, m.nodes[id].Addresses = true, []netip.Addr{d.Address}
		}
	}
}

// learnNodes makes a node of each router that link state mentions, described
// or not. One that bears a declared node's name is that node.
func (m *merger) learnNodes(routers []Router, adjacencies []Adjacency, reaches []Reach) {
	var order []RouterID
	described := map[RouterID]*Router{}
	mention := func(id RouterID) *Router {
		if described[id] == nil {
			described[id], order = &Router{ID: id}, append(order, id)
		}
		return described[id]
	}
	for _, router := range routers {
		all := mention(router.ID)
		all.Name, all.Addresses = cmp.Or(all.Name, router.Name), append(all.Addresses, router.Addresses...)
		all.Overloaded, all.Host = all.Overloaded || router.Overloaded, all.Host || router.Host
	}
	linkAddresses := map[RouterID][]netip.Addr{}
	for _, adjacency := range adjacencies {
		mention(adjacency.From)
		mention(adjacency.To)
		linkAddresses[adjacency.From] = append(linkAddresses[adjacency.From], adjacency.Local...)
	}
	for _, reach := range reaches {
		mention(reach.Router)
	}

	taken := map[string]bool{}
	for _, id := range order {
		router := described[id]
		device := m.ownerOf(slices.Concat(linkAddresses[id], router.Addresses))
		name := cmp.Or(router.Name, device, id.ID)
		if taken[name] {
			name = fmt.Sprintf("%s (%s)", name, id.ID)
		}
		if taken[name] {
			name += " in " + id.Domain
		}
		taken[name] = true
		m.byRouter[id] = m.node(name)
		node := &m.nodes[m.byRouter[id]]
		node.Device = cmp.Or(node.Device, device)
		node.Overloaded, node.Host = router.Overloaded, node.Host || router.Host
		for _, address := range router.Addresses {
			if !slices.Contains(node.Addresses, address) {
				node.Addresses = append(node.Addresses, address)
			}
		}
	}
}

// ownerOf names the device that has one of the addresses on an interface.
func (m *merger) ownerOf(addresses []netip.Addr) string {
	for _, address := range addresses {
		if owner := m.owners[address]; owner != "" {
			return owner
		}
	}
	return ""
}
