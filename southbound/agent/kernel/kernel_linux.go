package kernel

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/loomway/loomway/southbound/agent"
	"github.com/loomway/loomway/southbound/openconfig"
)

type dataplane struct {
	// counters is nil where nftables is not to be had.
	counters *counters
}

// Open returns the dataplane of the process's network namespace.
func Open(log *slog.Logger) (agent.Dataplane, error) {
	if err := checkPrivilege(); err != nil {
		return nil, err
	}
	counters, err := openCounters()
	if err != nil {
		log.Warn("without nftables, flows are not counted and cannot be matched by DSCP", "error", err)
		return &dataplane{}, nil
	}
	d := &dataplane{counters}
	rules, err := d.Rules()
	if err != nil {
		return nil, err
	}
	return d, counters.sync(rules)
}

// checkPrivilege deletes a route that cannot exist, to learn whether we may.
func checkPrivilege() error {
	err := netlink.RouteDel(&netlink.Route{Table: firstTable - 1, Protocol: protocol, Dst: IPNet(netip.PrefixFrom(netip.IPv4Unspecified(), 0))})
	if errors.Is(err, unix.EPERM) {
		return errors.New("the agent needs the capability CAP_NET_ADMIN to program routes")
	}
	return nil
}

func (*dataplane) Rules() ([]openconfig.Rule, error) {
	entries, err := readEntries()
	var rules []openconfig.Rule
	for _, e := range entries {
		if e.selector != nil {
			rules = append(rules, e.rule())
		}
	}
	return rules, err
}

func (d *dataplane) Counters() (map[uint32]agent.Count, error) {
	if d.counters == nil {
		return nil, nil
	}
	return d.counters.read()
}

func (d *dataplane) Program(rules []openconfig.Rule) error {
	if d.counters != nil {
		if err := d.counters.sync(rules); err != nil {
			return fmt.Errorf("nftables: %w", err)
		}
	} else if slices.ContainsFunc(rules, func(r openconfig.Rule) bool { return r.Match.HasDSCP }) {
		return errors.New("matching on DSCP needs nftables, which this kernel lacks")
	}
	return program(rules)
}

// dump repeats a netlink dump that a concurrent change has spoilt.
func dump[T any](list func() ([]T, error)) ([]T, error) {
	for range 10 {
		if items, err := list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			return items, err
		}
	}
	return nil, netlink.ErrDumpInterrupted
}

// IPNet converts a prefix for netlink.
func IPNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

func addrOf(ip net.IP) netip.Addr {
	address, _ := netip.AddrFromSlice(ip)
	return address.Unmap()
}

// prefixOf reads a prefix of the family. The kernel leaves out one of length zero.
func prefixOf(n *net.IPNet, family int) netip.Prefix {
	if n != nil {
		bits, _ := n.Mask.Size()
		return netip.PrefixFrom(addrOf(n.IP), bits)
	}
	if family == netlink.FAMILY_V4 {
		return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	return netip.PrefixFrom(netip.IPv6Unspecified(), 0)
}
