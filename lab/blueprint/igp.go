package blueprint

import (
	"net/netip"

	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

// Routes holds, by node, the port that leads to each address.
type Routes []map[netip.Addr]int

// Routes follows the lowest metric over the ports that are up.
func (b *Blueprint) Routes(up []bool) Routes {
	nodes, links := make([]te.Node, len(b.Nodes)), make([]te.Link, len(b.Ports))
	routes := make(Routes, len(b.Nodes))
	for i, node := range b.Nodes {
		nodes[i], routes[i] = te.Node{Name: node.Name, Host: node.Host}, map[netip.Addr]int{}
	}
	for i, port := range b.Ports {
		links[i] = te.Link{From: te.NodeID(port.Node), To: te.NodeID(b.Ports[Peer(i)].Node), Metric: port.Metric, State: te.LinkDown}
		if up[i] && up[Peer(i)] {
			links[i].State = te.LinkUp
		}
	}
	graph := te.NewGraph(nodes, links, nil)
	for root, destination := range b.Nodes {
		// Metrics are symmetric, so the way to the root is the tree's way back.
		for node, link := range graph.ShortestTree(te.NodeID(root)) {
			for _, address := range destination.Addresses {
				if link != te.NoLink && te.SameFamily(b.Nodes[node].Addresses, address).IsValid() {
					routes[node][address] = Peer(int(link))
				}
			}
		}
	}
	return routes
}

// LinkState describes the lab as BGP-LS does. Hosts are nodes that take no
// transit traffic, which tells their names and their access links' bandwidth.
func (b *Blueprint) LinkState(up []bool) []ted.Advertisement {
	var objects []ted.Advertisement
	id := func(node int) ted.RouterID { return ted.RouterID{ID: b.Nodes[node].ID.String()} }
	reach := func(router int, addresses []netip.Addr, metric uint32) {
		for _, address := range addresses {
			objects = append(objects, ted.Reach{Router: id(router), Prefix: te.Only(address), Metric: metric})
		}
	}
	for i, node := range b.Nodes {
		objects = append(objects, ted.Router{ID: id(i), Name: node.Name, Addresses: node.Addresses, Host: node.Host})
		if !node.Host {
			reach(i, node.Addresses, 0)
		}
	}
	for i, port := range b.Ports {
		peer := b.Ports[Peer(i)]
		if !up[i] || !up[Peer(i)] {
			continue
		}
		objects = append(objects, ted.Adjacency{
			From: id(port.Node), To: id(peer.Node), Local: port.Addrs(), Remote: peer.Addrs(), Interface: port.Interface,
			Attributes: ted.Attributes{Bandwidth: &port.Bandwidth, Delay: &port.Delay, Metric: &port.Metric, TEMetric: &port.TEMetric},
		})
		if far := b.Nodes[peer.Node]; far.Host && !b.Nodes[port.Node].Host {
			reach(port.Node, far.Addresses, port.Metric)
		}
	}
	return objects
}
