// Package blueprint turns a Network into what a lab has to build: interfaces,
// addresses, and the routes and link state that an IGP would give them.
package blueprint

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/te/ted"
)

// The lab numbers its links and routers from the ranges set aside for
// benchmarks (RFC 2544, RFC 5180): links from the lower half of each.
var (
	range4 = netip.MustParsePrefix("198.18.0.0/15")
	range6 = netip.MustParsePrefix("2001:2::/48")
)

const (
	routerOffset = 1 << 16
	// slowest is the least that a link is shaped to, in bit/s.
	slowest = 8000
)

// Blueprint is a lab's layout.
type Blueprint struct {
	Nodes []Node
	// Ports holds the two ends of each link side by side.
	Ports []Port
	// HasIPv6 and HasUsed say whether any host has an IPv6 address, and any
	// link a declared load.
	HasIPv6, HasUsed bool
}

// Node is a router or a host.
type Node struct {
	Name string
	Host bool
	// ID identifies the node in link state.
	ID netip.Addr
	// Addresses are on its loopback interface.
	Addresses []netip.Addr
	Ports     []int
	Compute   *api.ComputeNode
}

// Port is one end of a link, and the direction that leaves by it.
type Port struct {
	Node      int
	Interface string
	Addresses []netip.Prefix
	// Bandwidth is what the Network leaves free, since no packets stand behind
	// a declared load.
	Bandwidth        float64
	Delay            time.Duration
	Metric, TEMetric uint32
}

// Peer returns the port at the other end of a port's link.
func Peer(port int) int { return port ^ 1 }

// New lays out the Networks and ComputeNodes among documents that can be
// planned offline. A fault is an *api.FieldError.
func New(documents []*api.Document) (*Blueprint, error) {
	b, declared := &Blueprint{}, intent.Declared(documents)
	if len(declared.Nodes) == 0 {
		return nil, &api.FieldError{Cause: "a lab needs a Network with nodes"}
	}
	if len(declared.Nodes) >= routerOffset || 2*len(declared.Links) > routerOffset {
		return nil, &api.FieldError{Cause: "the Network is too large for a lab's addresses"}
	}
	byName := map[string]int{}
	for _, node := range declared.Nodes {
		if _, ok := byName[node.Name]; !ok {
			byName[node.Name] = len(b.Nodes)
			b.Nodes = append(b.Nodes, Node{Name: node.Name, ID: numbered(range4, routerOffset+len(b.Nodes)+1)})
		}
		if host := &b.Nodes[byName[node.Name]]; node.Address.IsValid() {
			host.Host, host.Addresses, b.HasIPv6 = true, []netip.Addr{node.Address}, b.HasIPv6 || node.Address.Is6()
		}
	}
	for i := range b.Nodes {
		if !b.Nodes[i].Host {
			b.Nodes[i].Addresses = b.addresses(routerOffset + i + 1)
		}
	}
	for _, link := range declared.Links {
		b.addPort(byName[link.From], link)
		b.addPort(byName[link.To], link)
	}
	for i, document := range documents {
		if field, cause := b.take(document); cause != "" {
			return nil, &api.FieldError{Document: i, Field: field, Cause: cause}
		}
	}
	return b, nil
}

// take checks a Network's addresses, and gives a ComputeNode to its host.
func (b *Blueprint) take(document *api.Document) (field, cause string) {
	for i, node := range document.GetNetwork().GetNodes() {
		address := intent.Address(node.Address)
		if range4.Contains(address) || range6.Contains(address) || address.IsValid() && !address.IsGlobalUnicast() {
			return fmt.Sprintf("nodes[%d].address", i), fmt.Sprintf("a lab cannot route %s: use a unicast address outside %s and %s", address, range4, range6)
		}
	}
	spec := document.GetComputeNode()
	if spec == nil {
		return "", ""
	}
	host := slices.IndexFunc(b.Nodes, func(n Node) bool {
		return spec.Address == "" && n.Name == spec.Name || slices.Contains(n.Addresses, intent.Address(spec.Address))
	})
	if host < 0 {
		return "name", "the Network has no such host"
	}
	if b.Nodes[host].Compute != nil {
		return "address", "in a lab, a host has one ComputeNode at most"
	}
	b.Nodes[host].Compute = spec
	return "", ""
}

func (b *Blueprint) addPort(node int, link ted.DeclaredLink) {
	number := len(b.Ports)
	b.Nodes[node].Ports = append(b.Nodes[node].Ports, number)
	port := Port{
		Node: node, Interface: fmt.Sprintf("eth%d", len(b.Nodes[node].Ports)),
		Bandwidth: max(slowest, *link.Bandwidth-link.Used),
	}
	port.Metric, port.TEMetric, port.Delay = link.Costs()
	for _, address := range b.addresses(number) {
		port.Addresses = append(port.Addresses, netip.PrefixFrom(address, address.BitLen()-1))
	}
	b.Ports, b.HasUsed = append(b.Ports, port), b.HasUsed || link.Used > 0
}

func (b *Blueprint) addresses(number int) []netip.Addr {
	if b.HasIPv6 {
		return []netip.Addr{numbered(range4, number), numbered(range6, number)}
	}
	return []netip.Addr{numbered(range4, number)}
}

func numbered(within netip.Prefix, number int) netip.Addr {
	raw := within.Addr().AsSlice()
	low := raw[len(raw)-4:]
	binary.BigEndian.PutUint32(low, binary.BigEndian.Uint32(low)+uint32(number))
	address, _ := netip.AddrFromSlice(raw)
	return address
}

// Addrs returns the port's addresses without their lengths.
func (p Port) Addrs() []netip.Addr {
	var addresses []netip.Addr
	for _, prefix := range p.Addresses {
		addresses = append(addresses, prefix.Addr())
	}
	return addresses
}

// Find returns the index of the node of that name.
func (b *Blueprint) Find(name string) (int, error) {
	if i := slices.IndexFunc(b.Nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("the lab has no node named %q", name)
}

// Between returns the ports of the first node that lead to the second.
func (b *Blueprint) Between(from, to string) ([]int, error) {
	near, err := b.Find(from)
	if err != nil {
		return nil, err
	}
	far, err := b.Find(to)
	if err != nil {
		return nil, err
	}
	ports := slices.DeleteFunc(slices.Clone(b.Nodes[near].Ports), func(p int) bool { return b.Ports[Peer(p)].Node != far })
	if len(ports) == 0 {
		return nil, fmt.Errorf("the lab has no link between %s and %s", from, to)
	}
	return ports, nil
}

// Managed reports whether the controller has to measure and program the node:
// a router, or a host that does not simply hang off one.
func (b *Blueprint) Managed(node int) bool {
	n := &b.Nodes[node]
	return !n.Host || len(n.Ports) > 1 || len(n.Ports) == 1 && b.Nodes[b.Ports[Peer(n.Ports[0])].Node].Host
}
