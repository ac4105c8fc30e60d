package gnmi

import (
	"errors"
	"fmt"
	"slices"

	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te"
)

// flow is what one match should do, and where it still has to be removed.
//
// Its hops are written from the far end backward, each only when all after it
// have been read back, so a packet that meets a new hop has a whole way on. Old
// hops go last and from the head on, so none ever points at a removed one.
type flow struct {
	hops []te.Hop
	// retired holds the devices of earlier hops, in the order of their path.
	retired []string
}

// table is what we know of a device's rules.
type table struct {
	// rules is as last read back, and nil before that. problem is why the last reading failed.
	rules   map[te.Match]openconfig.Rule
	problem error
	// strays are rules that repeat an earlier one's match.
	strays []openconfig.Rule
	// wanted holds the device's place among the hops of each flow.
	wanted map[te.Match]int
	// writing holds the matches whose rule is unknown until the next reading.
	writing map[te.Match]bool
	// refused holds the changes that failed, until the next audit.
	refused map[te.Match]error
}

var errUnread = errors.New("its rules have not been read yet")

func newTable() table {
	return table{problem: errUnread, writing: map[te.Match]bool{}, refused: map[te.Match]error{}}
}

// change writes a rule, or removes it.
type change struct {
	openconfig.Rule
	remove bool
}

// Steer implements controller.Driver.
func (c *Client) Steer(desired []te.Steering) {
	c.mu.Lock()
	defer c.mu.Unlock()
	flows := make(map[te.Match]*flow, len(desired))
	for _, d := range c.devices {
		d.wanted = map[te.Match]int{}
		signal(d.wake)
	}
	for _, steering := range desired {
		flows[steering.Match] = &flow{hops: steering.Hops}
		for i, hop := range steering.Hops {
			if d := c.devices[hop.Device]; d != nil {
				d.wanted[steering.Match] = i
			}
		}
	}
	for match, old := range c.flows {
		for _, name := range old.devices() {
			d := c.devices[name]
			if d == nil || !d.mayHave(match) {
				continue
			}
			if flows[match] == nil {
				flows[match] = &flow{}
			}
			if _, stays := d.wanted[match]; !stays {
				flows[match].retired = append(flows[match].retired, name)
			}
		}
	}
	c.flows = flows
}

func (f *flow) devices() []string {
	var names []string
	for _, hop := range f.hops {
		names = append(names, hop.Device)
	}
	return append(names, f.retired...)
}

func (t *table) mayHave(match te.Match) bool {
	_, has := t.rules[match]
	return has || t.writing[match] || t.rules == nil
}

// Confirm implements controller.Driver.
func (c *Client) Confirm(steering te.Steering) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, hop := range slices.Backward(steering.Hops) {
		switch d := c.devices[hop.Device]; {
		case d == nil:
			return fmt.Errorf("%s is no gNMI target", hop.Device)
		case d.holds(steering.Match, hop):
		case d.problem != nil:
			return fmt.Errorf("installing on %s: %w", d.name, d.problem)
		case d.refused[steering.Match] != nil:
			return fmt.Errorf("installing on %s: %w", d.name, d.refused[steering.Match])
		default:
			return fmt.Errorf("installing on %s", d.name)
		}
	}
	return nil
}

// Changed implements controller.Driver.
func (c *Client) Changed() <-chan struct{} { return c.changed }

func (t *table) holds(match te.Match, hop te.Hop) bool {
	rule, has := t.rules[match]
	return has && !t.writing[match] && rule.NextHop == hop.NextHop && rule.Deliver == !hop.NextHop.IsValid()
}

func (c *Client) allHold(match te.Match, hops []te.Hop) bool {
	return !slices.ContainsFunc(hops, func(hop te.Hop) bool {
		d := c.devices[hop.Device]
		return d == nil || !d.holds(match, hop)
	})
}

// claim returns the changes that are due on the device, and marks them as under way.
func (c *Client) claim(d *device) []change {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.flows == nil || d.problem != nil {
		return nil
	}
	var changes []change
	numbers := newNumbering(&d.table)
	for _, rule := range d.strays {
		changes = append(changes, change{rule, true})
	}
	for match, rule := range d.rules {
		if _, wanted := d.wanted[match]; !wanted && c.mayRemove(match, d) {
			changes = append(changes, change{rule, true})
		}
	}
	for match, i := range d.wanted {
		hops := c.flows[match].hops
		if !d.holds(match, hops[i]) && c.allHold(match, hops[i+1:]) {
			changes = append(changes, change{Rule: openconfig.Rule{
				Sequence: numbers.of(match), Match: match, NextHop: hops[i].NextHop, Deliver: !hops[i].NextHop.IsValid(),
			}})
		}
	}
	changes = slices.DeleteFunc(changes, func(ch change) bool { return d.refused[ch.Match] != nil })
	for _, ch := range changes {
		d.writing[ch.Match] = true
	}
	return changes
}

func (c *Client) mayRemove(match te.Match, d *device) bool {
	f := c.flows[match]
	if f == nil {
		// It is from before we started, so a device that is unread may lead to it.
		return !c.anyUnread()
	}
	upstream := f.retired[:max(0, slices.Index(f.retired, d.name))]
	// A device that cannot be reached may well be forwarding, so it keeps the
	// hops after it, whose absence could send its packets back to it.
	return c.allHold(match, f.hops) && !slices.ContainsFunc(upstream, func(name string) bool { return c.devices[name].mayHave(match) })
}

func (c *Client) anyUnread() bool {
	for _, d := range c.devices {
		if d.rules == nil {
			return true
		}
	}
	return false
}

// numbering hands out sequence numbers that put more specific matches first.
type numbering struct {
	table *table
	used  map[uint32]bool
	// next holds, by band, the lowest slot that may be free.
	next map[uint32]uint32
}

func newNumbering(t *table) *numbering { return &numbering{table: t, next: map[uint32]uint32{}} }

func (n *numbering) of(match te.Match) uint32 {
	if rule, has := n.table.rules[match]; has {
		return rule.Sequence
	}
	if n.used == nil {
		n.used = map[uint32]bool{}
		for _, rule := range n.table.rules {
			n.used[rule.Sequence] = true
		}
	}
	band := uint32(te.MaxSpecificity-match.Specificity()+1) << openconfig.SlotBits
	for n.used[band+n.next[band]] {
		n.next[band]++
	}
	n.used[band+n.next[band]] = true
	return band + n.next[band]
}

// matches says what each of the device's sequence numbers steers.
func (c *Client) matches(d *device) map[uint32]te.Match {
	c.mu.Lock()
	defer c.mu.Unlock()
	matches := make(map[uint32]te.Match, len(d.rules))
	for match, rule := range d.rules {
		matches[rule.Sequence] = match
	}
	return matches
}
