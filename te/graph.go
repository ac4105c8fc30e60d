// Package te holds the network as data and finds paths through it.
//
// A Graph is immutable once published, so any number of goroutines may search
// it. Bandwidth is in bit/s throughout.
package te

import (
	"net/netip"
	"slices"
	"time"
)

// NodeID indexes Graph.Nodes. It is valid for one Graph only; Node.Name lasts.
type NodeID int

// LinkID indexes Graph.Links. It is valid for one Graph only; Link.Key lasts.
type LinkID int

// NoLink stands where there is no link to name.
const NoLink LinkID = -1

// Node is a router or a host.
type Node struct {
	Name      string
	Addresses []netip.Addr
	Host      bool
	// Overloaded is set by a router that asks not to be used for transit.
	Overloaded bool
	// Device names the target that measures and programs the node, if any.
	Device string
	// Silent means that Device has not reported lately: unknown, not down.
	Silent bool
	// Steered is the measured rate of each flow that we steer at this node.
	Steered map[Match]float64
}

// Forwards reports whether a path may pass through the node.
func (n *Node) Forwards() bool { return !n.Host && !n.Overloaded }

// LinkState says whether a link can carry a path.
type LinkState string

// The states of a link. Only LinkUp carries paths.
const (
	LinkUp   LinkState = "up"
	LinkDown LinkState = "down"
	// LinkOneWay fails the IGP's two-way check: its reverse is not advertised.
	LinkOneWay LinkState = "one-way"
)

// Link is one direction of a link.
type Link struct {
	// Key names the link in every snapshot, and across restarts.
	Key string
	// Aliases are the keys that it has when other sources describe it.
	Aliases  []string
	From, To NodeID
	Reverse  LinkID
	// Medium is the link under which this one's bandwidth is counted: itself,
	// except that hosts behind one router port share that port's.
	Medium    LinkID
	Interface string
	// NextHops are To's addresses on the link.
	NextHops []netip.Addr
	State    LinkState

	Capacity float64
	// CapacityFrom says who stated Capacity. It is empty when nobody has.
	CapacityFrom string
	// Load is measured at MeasuredAt or, where that is zero, declared.
	Load       float64
	MeasuredAt time.Time
	// Stale means that the link should be measured, and lately was not.
	Stale bool

	Metric, TEMetric uint32
	Delay            time.Duration
}

// Prefix is a block of addresses that a router advertises.
type Prefix struct {
	Prefix netip.Prefix
	Router NodeID
	Metric uint32
}

// Graph is the network at one instant.
type Graph struct {
	Nodes []Node
	Links []Link

	prefixes  []Prefix
	out, in   [][]LinkID
	byName    map[string]NodeID
	byAddress map[netip.Addr]NodeID
	byKey     map[string]LinkID
}

// NewGraph indexes the nodes and links, and takes ownership of its arguments.
func NewGraph(nodes []Node, links []Link, prefixes []Prefix) *Graph {
	g := &Graph{
		Nodes: nodes, Links: links, prefixes: prefixes,
		out:       make([][]LinkID, len(nodes)),
		in:        make([][]LinkID, len(nodes)),
		byName:    make(map[string]NodeID, len(nodes)),
		byAddress: make(map[netip.Addr]NodeID, len(nodes)),
		byKey:     make(map[string]LinkID, len(links)),
	}
	for i, node := range nodes {
		g.byName[node.Name] = NodeID(i)
		for _, address := range node.Addresses {
			g.byAddress[address] = NodeID(i)
		}
	}
	for i, link := range links {
		g.byKey[link.Key] = LinkID(i)
		for _, alias := range link.Aliases {
			if _, taken := g.byKey[alias]; !taken {
				g.byKey[alias] = LinkID(i)
			}
		}
		g.out[link.From] = append(g.out[link.From], LinkID(i))
		g.in[link.To] = append(g.in[link.To], LinkID(i))
	}
	return g
}

// Clone returns a copy whose measurements and states may be changed before it
// is published. Its names, addresses and link ends must stay as they are.
func (g *Graph) Clone() *Graph {
	clone := *g
	clone.Nodes, clone.Links = slices.Clone(g.Nodes), slices.Clone(g.Links)
	return &clone
}

// NodeNamed finds a node by its name.
func (g *Graph) NodeNamed(name string) (NodeID, bool) {
	id, ok := g.byName[name]
	return id, ok
}

// NodeAt finds the node that has the address.
func (g *Graph) NodeAt(address netip.Addr) (NodeID, bool) {
	id, ok := g.byAddress[address]
	return id, ok
}

// LinkKeyed finds a link by its Key, or else by an alias.
func (g *Graph) LinkKeyed(key string) (LinkID, bool) {
	id, ok := g.byKey[key]
	return id, ok
}

// Linked reports whether any link from the node is up.
func (g *Graph) Linked(node NodeID) bool {
	return slices.ContainsFunc(g.out[node], func(id LinkID) bool { return g.Links[id].State == LinkUp })
}

// LinkName names a link for people.
func (g *Graph) LinkName(id LinkID) string {
	link := &g.Links[id]
	return g.Nodes[link.From].Name + " → " + g.Nodes[link.To].Name
}
