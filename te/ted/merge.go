package ted

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/loomway/loomway/te"
)

// structure is a merge of all that changes seldom. measure adds the rest.
type structure struct {
	declared *Declared
	graph    *te.Graph
	// ports holds, by link, the interfaces at its two ends.
	ports []portPair
}

type portPair struct{ near, far portRef }

// portRef names an interface of a device. The zero value names none.
type portRef struct{ device, port string }

// merger holds the state of one merge.
type merger struct {
	devices map[string]*device
	// owners maps each interface address to its device, or to "" if shared.
	owners map[netip.Addr]string

	nodes    []te.Node
	byName   map[string]te.NodeID
	byRouter map[RouterID]te.NodeID
	links    []*draft
	between  map[[2]te.NodeID][]*draft
	prefixes []te.Prefix
}

func (db *DB) merge(declared *Declared) *structure {
	m := &merger{
		devices: db.devices, owners: addressOwners(db.devices),
		byName: map[string]te.NodeID{}, byRouter: map[RouterID]te.NodeID{}, between: map[[2]te.NodeID][]*draft{},
	}
	routers, adjacencies, reaches := db.linkState()
	m.declareNodes(declared.Nodes)
	m.learnNodes(routers, adjacencies, reaches)
	for _, reach := range reaches {
		m.prefixes = append(m.prefixes, te.Prefix{Prefix: reach.Prefix, Router: m.byRouter[reach.Router], Metric: reach.Metric})
	}
	m.learnLinks(adjacencies)
	m.declareLinks(declared.Links, db.advertised)
	m.attachHosts(declared.Mentioned)
	links, ports := m.finishLinks()
	return &structure{declared, te.NewGraph(m.nodes, links, m.prefixes), ports}
}

// linkState lists every peer's objects in an order that arrival does not sway.
func (db *DB) linkState() (routers []Router, adjacencies []Adjacency, reaches []Reach) {
	for _, name := range slices.Sorted(maps.Keys(db.peers)) {
		p := db.peers[name]
		// A lost peer's leftovers must not outvote a live peer's withdrawals.
		if !p.Synced && db.supersedes(p) {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(p.objects)) {
			switch object := p.objects[key].(type) {
			case Router:
				routers = append(routers, object)
			case Adjacency:
				adjacencies = append(adjacencies, object)
			case Reach:
				reaches = append(reaches, object)
			}
		}
	}
	return routers, adjacencies, reaches
}

// supersedes reports whether a synced peer has most of what lost has, and so
// describes the same network.
func (db *DB) supersedes(lost *peer) bool {
	for _, live := range db.peers {
		if !live.Synced {
			continue
		}
		shared := 0
		for key := range lost.objects {
			if _, ok := live.objects[key]; ok {
				shared++
			}
		}
		if 2*shared > len(lost.objects) {
			return true
		}
	}
	return false
}

func addressOwners(devices map[string]*device) map[netip.Addr]string {
	owners := map[netip.Addr]string{}
	for name, d := range devices {
		for _, port := range d.Ports {
			for _, prefix := range port.Addresses {
				if owner, taken := owners[prefix.Addr()]; !taken {
					owners[prefix.Addr()] = name
				} else if owner != name {
					owners[prefix.Addr()] = ""
				}
			}
		}
	}
	return owners
}

// findPort returns the node's first port, by name, that the test accepts.
func (m *merger) findPort(node te.NodeID, accepts func(name string, port Port) bool) portRef {
	var found portRef
	if d := m.devices[m.nodes[node].Device]; d != nil {
		for name, port := range d.Ports {
			if (found.port == "" || name < found.port) && accepts(name, port) {
				found = portRef{d.Name, name}
			}
		}
	}
	return found
}

func (r portRef) lookUp(devices map[string]*device) (Port, bool) {
	if d := devices[r.device]; d != nil {
		port, ok := d.Ports[r.port]
		return port, ok
	}
	return Port{}, false
}
