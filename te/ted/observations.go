package ted

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/loomway/loomway/te"
)

// Attributes are what a source may say of a link. Nil is left unsaid.
type Attributes struct {
	Bandwidth        *float64
	Delay            *time.Duration
	Metric, TEMetric *uint32
}

// Costs returns the metrics and the delay, with defaults for what is unsaid.
func (a Attributes) Costs() (metric, teMetric uint32, delay time.Duration) {
	const defaultMetric = 10
	metric = *cmp.Or(a.Metric, new(uint32(defaultMetric)))
	return metric, *cmp.Or(a.TEMetric, &metric), *cmp.Or(a.Delay, new(time.Duration))
}

// Advertisement is a piece of link state: a Router, an Adjacency or a Reach.
type Advertisement interface{ advertisement() }

func (Router) advertisement()    {}
func (Adjacency) advertisement() {}
func (Reach) advertisement()     {}

// RouterID identifies a node in link state.
type RouterID struct {
	// Domain tells apart networks that reuse IDs.
	Domain string
	// ID is shown as the node's name when it has no other.
	ID string
}

// Router describes a node.
type Router struct {
	ID         RouterID
	Name       string
	Addresses  []netip.Addr
	Overloaded bool
	Host       bool
}

// Adjacency is one direction of a link.
type Adjacency struct {
	From, To                RouterID
	Local, Remote           []netip.Addr
	LocalIndex, RemoteIndex uint32
	Interface               string
	Attributes
}

// Reach is a prefix that a router leads to.
type Reach struct {
	Router RouterID
	Prefix netip.Prefix
	Metric uint32
}

// Report is all that is known of one device.
type Report struct {
	// At is when the device was last heard from, by our clock.
	At      time.Time
	Ports   map[string]Port
	Steered map[te.Match]float64
}

// Port is one interface of a device.
type Port struct {
	Index     uint32
	Addresses []netip.Prefix
	Down      bool
	// Speed is zero when unknown.
	Speed   float64
	In, Out Rate
}

// Rate is a measured load. It is unknown while At is zero.
type Rate struct {
	Value float64
	At    time.Time
}

// Declared is what users have said of the network. Do not change one that was
// passed to Snapshot.
type Declared struct {
	Nodes []DeclaredNode
	Links []DeclaredLink
	// Mentioned are addresses that intents use. Each that no node has becomes
	// a host, if some router advertises it. The name may be empty.
	Mentioned []DeclaredNode
}

// DeclaredNode is a router or, with an address, a host.
type DeclaredNode struct {
	Name    string
	Address netip.Addr
}

// DeclaredLink is both directions of a link.
type DeclaredLink struct {
	From, To                   string
	FromInterface, ToInterface string
	Used                       float64
	Attributes
}
