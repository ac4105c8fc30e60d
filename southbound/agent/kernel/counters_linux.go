package kernel

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/userdata"
	"golang.org/x/sys/unix"

	"github.com/loomway/loomway/southbound/agent"
	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te"
)

const (
	// ethernetHeader is what ports count of each packet, and nftables does not.
	ethernetHeader = 14
	// batchSize keeps the kernel's answers to a batch within a socket's buffer.
	batchSize = 32
)

// counters is our nftables table. Its chain "flows" has one rule for each of
// ours, in sequence, so that a packet counts for the rule that steers it.
type counters struct {
	mu    sync.Mutex
	conn  *nftables.Conn
	table *nftables.Table
	flows *nftables.Chain
	// wanted is what was last synced.
	wanted []openconfig.Rule
}

func openCounters() (*counters, error) {
	// Closing a socket after a change waits on the kernel for many milliseconds.
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return nil, err
	}
	table := &nftables.Table{Family: nftables.TableFamilyINet, Name: "loomway"}
	c := &counters{conn: conn, table: table, flows: &nftables.Chain{Table: table, Name: "flows"}}
	if err := c.create(); err != nil {
		return nil, errors.Join(err, conn.CloseLasting())
	}
	return c, nil
}

// create makes whatever is missing, and leaves the flows' counts alone.
func (c *counters) create() error {
	c.conn.AddTable(c.table)
	c.conn.AddChain(c.flows)
	for _, hook := range []*nftables.Chain{
		{Name: "prerouting", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookPrerouting},
		{Name: "output", Type: nftables.ChainTypeRoute, Hooknum: nftables.ChainHookOutput},
	} {
		hook.Table, hook.Priority = c.table, nftables.ChainPriorityMangle
		c.conn.FlushChain(c.conn.AddChain(hook))
		c.conn.AddRule(&nftables.Rule{Table: c.table, Chain: hook, Exprs: []expr.Any{&expr.Verdict{Kind: expr.VerdictJump, Chain: c.flows.Name}}})
	}
	return c.conn.Flush()
}

func commentFor(rule openconfig.Rule) string {
	// A comment may have 128 bytes, and arrows are three each.
	text := fmt.Sprintf("%d %s", rule.Sequence, strings.ReplaceAll(rule.Match.String(), "→", "to"))
	return text[:min(len(text), 127)]
}

func commentOf(rule *nftables.Rule) (comment string, sequence uint32) {
	comment, _ = userdata.GetString(rule.UserData, userdata.TypeComment)
	digits, _, _ := strings.Cut(comment, " ")
	n, _ := strconv.ParseUint(digits, 10, 32)
	return comment, uint32(n)
}

func (c *counters) read() (map[uint32]agent.Count, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rules, err := c.conn.GetRules(c.table, c.flows)
	// A firewall's reload flushes every table. Uncounted, our flows would pass for congestion.
	if err == nil && len(rules) < len(c.wanted) {
		if err = c.write(); err == nil {
			rules, err = c.conn.GetRules(c.table, c.flows)
		}
	}
	counts := map[uint32]agent.Count{}
	for _, rule := range rules {
		for _, e := range rule.Exprs {
			if counter, ok := e.(*expr.Counter); ok {
				_, sequence := commentOf(rule)
				counts[sequence] = agent.Count{Packets: counter.Packets, Octets: counter.Bytes + ethernetHeader*counter.Packets}
			}
		}
	}
	return counts, err
}

func (c *counters) sync(rules []openconfig.Rule) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wanted = rules
	return c.write()
}

func (c *counters) write() error {
	rules := c.wanted
	existing, err := c.conn.GetRules(c.table, c.flows)
	if err != nil {
		return err
	}
	if len(existing) == 0 {
		if err := c.create(); err != nil {
			return err
		}
	}
	missing := map[string]openconfig.Rule{}
	for _, rule := range rules {
		missing[commentFor(rule)] = rule
	}
	var kept []*nftables.Rule
	var steps []func() error
	for _, rule := range existing {
		comment, _ := commentOf(rule)
		if _, wanted := missing[comment]; wanted {
			kept = append(kept, rule)
			delete(missing, comment)
		} else {
			steps = append(steps, func() error { return c.conn.DelRule(rule) })
		}
	}
	for _, rule := range rules {
		if _, ok := missing[commentFor(rule)]; ok {
			steps = append(steps, func() error { c.insert(rule, kept); return nil })
		}
	}
	for batch := range slices.Chunk(steps, batchSize) {
		for _, step := range batch {
			err = cmp.Or(err, step())
		}
		if err := errors.Join(err, c.conn.Flush()); err != nil {
			return err
		}
	}
	return nil
}

// insert queues a rule before the first kept one that follows it in sequence.
func (c *counters) insert(rule openconfig.Rule, kept []*nftables.Rule) {
	added := &nftables.Rule{
		Table: c.table, Chain: c.flows, Exprs: expressions(rule.Match), UserData: userdata.AppendString(nil, userdata.TypeComment, commentFor(rule)),
	}
	next, _ := slices.BinarySearchFunc(kept, rule.Sequence, func(other *nftables.Rule, sequence uint32) int {
		_, others := commentOf(other)
		return cmp.Compare(others, sequence)
	})
	if next == len(kept) {
		c.conn.AddRule(added)
		return
	}
	added.Position = kept[next].Handle
	c.conn.InsertRule(added)
}

// expressions select, count and, for a DSCP, mark a match's packets.
func expressions(m te.Match) []expr.Any {
	var list []expr.Any
	equals := func(load expr.Any, mask, value []byte) {
		list = append(list, load)
		if mask != nil {
			list = append(list, &expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: uint32(len(mask)), Mask: mask, Xor: make([]byte, len(mask))})
		}
		list = append(list, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value})
	}
	field := func(base expr.PayloadBase, offset uint32, mask, value []byte) {
		equals(&expr.Payload{DestRegister: 1, Base: base, Offset: offset, Len: uint32(len(value))}, mask, value)
	}
	short := func(n uint16) []byte { return binary.BigEndian.AppendUint16(nil, n) }

	family, addressOffset, dscpShift := byte(unix.NFPROTO_IPV6), uint32(8), 6
	if m.Source.Addr().Is4() {
		family, addressOffset, dscpShift = unix.NFPROTO_IPV4, 12, 2
	}
	equals(&expr.Meta{Key: expr.MetaKeyNFPROTO, Register: 1}, nil, []byte{family})
	for _, prefix := range []netip.Prefix{m.Source, m.Destination} {
		address := prefix.Addr().AsSlice()
		field(expr.PayloadBaseNetworkHeader, addressOffset, net.CIDRMask(prefix.Bits(), 8*len(address)), address)
		addressOffset += uint32(len(address))
	}
	if m.Protocol != 0 {
		equals(&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1}, nil, []byte{byte(m.Protocol)})
	}
	for i, port := range []uint16{m.SourcePort, m.DestinationPort} {
		if port != 0 {
			field(expr.PayloadBaseTransportHeader, uint32(2*i), nil, short(port))
		}
	}
	if m.HasDSCP {
		field(expr.PayloadBaseNetworkHeader, 0, short(0x3f<<dscpShift), short(uint16(m.DSCP)<<dscpShift))
		list = append(list,
			&expr.Meta{Key: expr.MetaKeyMARK, Register: 1},
			&expr.Bitwise{
				SourceRegister: 1, DestRegister: 1, Len: 4,
				Mask: binary.NativeEndian.AppendUint32(nil, ^markMask), Xor: binary.NativeEndian.AppendUint32(nil, markOf(m.DSCP)),
			},
			&expr.Meta{Key: expr.MetaKeyMARK, Register: 1, SourceRegister: true})
	}
	return append(list, &expr.Counter{}, &expr.Verdict{Kind: expr.VerdictReturn})
}
