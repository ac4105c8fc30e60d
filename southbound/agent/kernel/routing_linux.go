package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te"
)

const (
	// protocol marks our rules and routes: "ip rule" shows it as "proto 76".
	protocol = 76
	// A rule's priority is firstPriority plus its band, and its table is
	// firstTable plus its sequence number. So the kernel holds the whole rule.
	firstPriority = 10000
	firstTable    = 1 << 30

	// A packet that a rule on DSCP selects has that DSCP in these bits of its
	// mark, because policy routing cannot match all of them before Linux 6.12.
	markShift        = 24
	markFlag  uint32 = 0x40 << markShift
	markMask  uint32 = 0x7f << markShift
)

// entry is what the kernel holds of one rule. Any part may be missing.
type entry struct {
	sequence uint32
	selector *netlink.Rule
	// route is a default route by the next hop or, to deliver, a "throw".
	route *netlink.Route
	// exit follows a selector that delivers, and sends its packets to the main
	// table before a less specific rule can have them.
	exit *netlink.Rule
}

func (e *entry) rule() openconfig.Rule {
	rule := openconfig.Rule{Sequence: e.sequence}
	if e.selector != nil {
		rule.Match = matchOf(e.selector)
	}
	if e.route != nil {
		rule.NextHop, rule.Deliver = addrOf(e.route.Gw), e.route.Type == unix.RTN_THROW && e.exit != nil
	}
	return rule
}

func readEntries() ([]*entry, error) {
	entries := map[uint32]*entry{}
	var loose []*entry
	at := func(table int) *entry {
		sequence := uint32(table - firstTable)
		entries[sequence] = cmp.Or(entries[sequence], &entry{sequence: sequence})
		return entries[sequence]
	}
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		rules, err := dump(func() ([]netlink.Rule, error) { return netlink.RuleList(family) })
		if errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EOPNOTSUPP) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("listing rules: %w", err)
		}
		exits := map[te.Match]*netlink.Rule{}
		for _, rule := range slices.Backward(rules) {
			if rule.Family = family; rule.Protocol != protocol {
				continue
			}
			if rule.Table == unix.RT_TABLE_MAIN {
				exits[matchOf(&rule)] = &rule
			} else if rule.Table >= firstTable {
				at(rule.Table).selector, at(rule.Table).exit = &rule, exits[matchOf(&rule)]
				delete(exits, matchOf(&rule))
			}
		}
		// An exit whose selector was deleted by hand is removed as a nameless entry.
		for _, exit := range exits {
			loose = append(loose, &entry{exit: exit})
		}
		routes, err := dump(func() ([]netlink.Route, error) {
			return netlink.RouteListFiltered(family, &netlink.Route{Protocol: protocol}, netlink.RT_FILTER_TABLE|netlink.RT_FILTER_PROTOCOL)
		})
		if err != nil {
			return nil, fmt.Errorf("listing routes: %w", err)
		}
		for _, route := range routes {
			if route.Table >= firstTable {
				at(route.Table).route = &route
			}
		}
	}
	numbered := slices.SortedFunc(maps.Values(entries), func(a, b *entry) int { return cmp.Compare(a.sequence, b.sequence) })
	return append(numbered, loose...), nil
}

func program(rules []openconfig.Rule) error {
	entries, err := readEntries()
	if err != nil {
		return err
	}
	wanted, kept := map[uint32]te.Match{}, map[uint32]*entry{}
	for _, rule := range rules {
		wanted[rule.Sequence] = rule.Match
	}
	for _, e := range entries {
		if e.selector != nil && wanted[e.sequence] == matchOf(e.selector) {
			kept[e.sequence] = e
		} else if err := e.remove(); err != nil {
			return fmt.Errorf("removing rule %d: %w", e.sequence, err)
		}
	}
	for _, rule := range rules {
		e := cmp.Or(kept[rule.Sequence], &entry{})
		if e.rule() != rule && (rule.Deliver || rule.NextHop.IsValid()) {
			if err := e.become(rule); err != nil {
				return fmt.Errorf("rule %d for %s: %w", rule.Sequence, rule.Match, err)
			}
		}
	}
	return nil
}

func (e *entry) remove() error {
	var err error
	for _, rule := range []*netlink.Rule{e.selector, e.exit} {
		if rule != nil {
			err = errors.Join(err, netlink.RuleDel(rule))
		}
	}
	if e.route != nil {
		// The kernel drops a route by itself when its link goes down.
		gone := netlink.RouteDel(&netlink.Route{Table: e.route.Table, Protocol: protocol, Dst: e.route.Dst, Type: e.route.Type, Scope: netlink.SCOPE_NOWHERE})
		if !errors.Is(gone, unix.ESRCH) {
			err = errors.Join(err, gone)
		}
	}
	return err
}

// become writes the route before any selector leads to it.
func (e *entry) become(rule openconfig.Rule) error {
	table := firstTable + int(rule.Sequence)
	everywhere, _ := rule.Match.Destination.Addr().Prefix(0)
	route := &netlink.Route{Table: table, Protocol: protocol, Dst: IPNet(everywhere), Gw: rule.NextHop.AsSlice()}
	if rule.Deliver {
		route.Type = unix.RTN_THROW
	}
	if err := netlink.RouteReplace(route); err != nil {
		return fmt.Errorf("routing by %s: %w", rule.NextHop, err)
	}
	if e.selector == nil {
		if err := netlink.RuleAdd(selectorOf(rule, table)); err != nil {
			return err
		}
	}
	switch {
	case rule.Deliver && e.exit == nil:
		return netlink.RuleAdd(selectorOf(rule, unix.RT_TABLE_MAIN))
	case !rule.Deliver && e.exit != nil:
		return netlink.RuleDel(e.exit)
	}
	return nil
}

func selectorOf(rule openconfig.Rule, table int) *netlink.Rule {
	m, selector := rule.Match, netlink.NewRule()
	selector.Priority, selector.Table, selector.Protocol = firstPriority+int(rule.Sequence>>openconfig.SlotBits), table, protocol
	selector.Src, selector.Dst, selector.IPProto = IPNet(m.Source), IPNet(m.Destination), int(m.Protocol)
	if m.SourcePort != 0 {
		selector.Sport = netlink.NewRulePortRange(m.SourcePort, m.SourcePort)
	}
	if m.DestinationPort != 0 {
		selector.Dport = netlink.NewRulePortRange(m.DestinationPort, m.DestinationPort)
	}
	if m.HasDSCP {
		selector.Mark, selector.Mask = markOf(m.DSCP), new(markMask)
	}
	return selector
}

func markOf(dscp uint8) uint32 { return markFlag | uint32(dscp)<<markShift }

func matchOf(selector *netlink.Rule) te.Match {
	m := te.Match{
		Source: prefixOf(selector.Src, selector.Family), Destination: prefixOf(selector.Dst, selector.Family),
		Protocol: te.Protocol(selector.IPProto),
		HasDSCP:  selector.Mark&markFlag != 0, DSCP: uint8(selector.Mark &^ markFlag >> markShift),
	}
	if selector.Sport != nil {
		m.SourcePort = selector.Sport.Start
	}
	if selector.Dport != nil {
		m.DestinationPort = selector.Dport.Start
	}
	return m
}
