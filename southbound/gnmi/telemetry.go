package gnmi

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

// forgetAfter expires entries, since a sampled stream may announce no removals.
const forgetAfter = 10 * time.Minute

// telemetry is one subscription's picture of a device.
type telemetry struct {
	interval time.Duration
	ports    map[string]*port
	// rules holds the octet counter of each rule, by sequence number.
	rules    map[uint32]*counter
	hasRates bool
}

type port struct {
	heard             time.Time
	index             uint32
	down              bool
	speed, negotiated float64
	addresses         map[netip.Addr]int
	in, out           counter
}

func newTelemetry(interval time.Duration) *telemetry {
	return &telemetry{interval: interval, ports: map[string]*port{}, rules: map[uint32]*counter{}}
}

// apply takes what it can use from a notification, which may be nil.
func (t *telemetry) apply(n *pb.Notification, now time.Time) {
	for _, path := range n.GetDelete() {
		// Some devices send an empty path, which would erase everything.
		if len(path.GetElem()) > 0 {
			t.remove(openconfig.Join(n.GetPrefix(), path))
		}
	}
	s := sample{interval: t.interval, arrived: now, stamped: now}
	if n.GetTimestamp() != 0 {
		s.stamped = time.Unix(0, n.GetTimestamp())
	}
	anyPort := openconfig.Interface("*")
	for _, update := range n.GetUpdate() {
		leaves, _ := openconfig.Leaves(n.GetPrefix(), update) // One bad value must not cost the rest.
		for _, leaf := range leaves {
			if anyPort.Covers(leaf.Path) && leaf.Path[1].Key != "" {
				t.applyToPort(leaf, s)
			} else if sequence, names, ok := openconfig.SplitRulePath(leaf.Path); ok && names == "state/matched-octets" {
				t.rules[sequence] = cmp.Or(t.rules[sequence], &counter{})
				t.rules[sequence].read(leaf, s, 0)
			}
		}
	}
}

func (t *telemetry) applyToPort(leaf openconfig.Leaf, s sample) {
	name := leaf.Path[1].Key
	p := t.ports[name]
	if p == nil {
		p = &port{addresses: map[netip.Addr]int{}}
		t.ports[name] = p
	}
	p.heard = s.arrived
	switch leaf.Path[2:].Names() {
	case "state/counters/in-octets":
		p.in.read(leaf, s, p.lineRate())
	case "state/counters/out-octets":
		p.out.read(leaf, s, p.lineRate())
		t.hasRates = t.hasRates || !p.out.rate.At.IsZero()
	case "state/oper-status":
		p.down = leaf.Identity() != "UP" && leaf.Identity() != "UNKNOWN"
	case "state/ifindex":
		index, _ := leaf.Uint(32)
		p.index = uint32(index)
	case "ethernet/state/port-speed":
		p.speed = openconfig.ParseSpeed(leaf.Identity())
	case "ethernet/state/negotiated-port-speed":
		p.negotiated = openconfig.ParseSpeed(leaf.Identity())
	case "subinterfaces/subinterface/ipv4/addresses/address/state/prefix-length",
		"subinterfaces/subinterface/ipv6/addresses/address/state/prefix-length":
		address, err := netip.ParseAddr(leaf.Path[addressElem].Key)
		if bits, bad := leaf.Uint(8); err == nil && bad == nil {
			p.addresses[address] = int(bits)
		}
	}
}

// addressElem is where an address stands in the path of its leaves.
const addressElem = 6

func (p *port) lineRate() float64 { return cmp.Or(p.negotiated, p.speed) }

func (t *telemetry) remove(subtree openconfig.Path) {
	if sequence, _, ok := openconfig.SplitRulePath(subtree); ok {
		delete(t.rules, sequence)
		return
	}
	for name, p := range t.ports {
		root := openconfig.Interface(name)
		// An interface that is gone is down, which is more than unknown.
		if subtree.Covers(root.To("state/oper-status")) {
			p.down = true
		}
		maps.DeleteFunc(p.addresses, func(address netip.Addr, _ int) bool {
			return subtree.Covers(root.Address("*", address).To("state/prefix-length"))
		})
	}
}

// report returns the picture. matches says what each sequence number steers.
func (t *telemetry) report(now time.Time, matches map[uint32]te.Match) ted.Report {
	maps.DeleteFunc(t.ports, func(_ string, p *port) bool { return now.Sub(p.heard) > forgetAfter })
	maps.DeleteFunc(t.rules, func(_ uint32, c *counter) bool { return now.Sub(c.arrived) > 3*t.interval })
	report := ted.Report{At: now, Ports: make(map[string]ted.Port, len(t.ports)), Steered: map[te.Match]float64{}}
	for name, p := range t.ports {
		state := ted.Port{Index: p.index, Down: p.down, Speed: p.lineRate(), In: p.in.rate, Out: p.out.rate}
		for _, address := range slices.SortedFunc(maps.Keys(p.addresses), netip.Addr.Compare) {
			state.Addresses = append(state.Addresses, netip.PrefixFrom(address, p.addresses[address]))
		}
		report.Ports[name] = state
	}
	for sequence, c := range t.rules {
		if match, ok := matches[sequence]; ok && !c.rate.At.IsZero() {
			report.Steered[match] = c.rate.Value
		}
	}
	return report
}
