package ted

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/loomway/loomway/te"
)

// draft is one direction of a link, while its sources are being merged.
type draft struct {
	id       te.LinkID
	from, to te.NodeID
	// label is the one that the link was first made with.
	key, label string
	port       portRef
	reverse    *draft
	// medium is the link whose bandwidth this one shares, if any.
	medium *draft

	learnt     Adjacency
	isLearnt   bool
	declared   Attributes
	isDeclared bool
	used       float64
	withdrawn  bool
}

func (m *merger) addLink(from, to te.NodeID, label string) *draft {
	d := &draft{id: te.LinkID(len(m.links)), from: from, to: to, label: label, key: m.linkKey(from, to, label)}
	m.links = append(m.links, d)
	m.between[[2]te.NodeID{from, to}] = append(m.between[[2]te.NodeID{from, to}], d)
	return d
}

// linkKey names a link by its ends, and by a label that parallel ones differ in.
func (m *merger) linkKey(from, to te.NodeID, label string) string {
	key := m.nodes[from].Name + " → " + m.nodes[to].Name
	if label != "" {
		key += " (" + label + ")"
	}
	return key
}

func (m *merger) firstBetween(from, to te.NodeID, accepts func(*draft) bool) *draft {
	links := m.between[[2]te.NodeID{from, to}]
	if i := slices.IndexFunc(links, accepts); i >= 0 {
		return links[i]
	}
	return nil
}

func (a Adjacency) label() string {
	switch {
	case len(a.Local) > 0:
		return a.Local[0].String()
	case a.LocalIndex != 0:
		return "index " + strconv.FormatUint(uint64(a.LocalIndex), 10)
	}
	return a.Interface
}

func (m *merger) learnLinks(adjacencies []Adjacency) {
	for _, a := range adjacencies {
		from, to := m.byRouter[a.From], m.byRouter[a.To]
		if from == to {
			continue
		}
		// Several peers, or IS-IS levels, may advertise one link.
		d := m.firstBetween(from, to, func(d *draft) bool { return d.label == a.label() })
		if d != nil {
			d.learnt.Attributes = d.learnt.or(a.Attributes)
			continue
		}
		d = m.addLink(from, to, a.label())
		d.learnt, d.isLearnt, d.port = a, true, m.portOf(from, a)
	}
	for _, d := range m.links {
		if d.reverse != nil {
			continue
		}
		if back := m.firstBetween(d.to, d.from, func(b *draft) bool { return b.reverse == nil && d.learnt.mayMirror(b.learnt) }); back != nil {
			d.reverse, back.reverse = back, d
		}
	}
}

// mayMirror reports whether nothing tells b from the reverse of a.
func (a Adjacency) mayMirror(b Adjacency) bool {
	if len(a.Remote) > 0 && len(b.Local) > 0 && a.Remote[0].Is4() == b.Local[0].Is4() {
		return slices.Contains(b.Local, a.Remote[0])
	}
	return a.RemoteIndex == 0 || b.LocalIndex == 0 || a.RemoteIndex == b.LocalIndex
}

// portOf matches a link to an interface by local address, index or name.
func (m *merger) portOf(node te.NodeID, a Adjacency) portRef {
	return cmp.Or(
		m.findPort(node, func(_ string, port Port) bool {
			return slices.ContainsFunc(port.Addresses, func(p netip.Prefix) bool { return slices.Contains(a.Local, p.Addr()) })
		}),
		m.findPort(node, func(_ string, port Port) bool { return a.LocalIndex != 0 && port.Index == a.LocalIndex }),
		m.findPort(node, func(name string, _ Port) bool { return name == a.Interface }),
	)
}

// declareLinks lays each declared link over the learnt one that it describes,
// or adds it. It records in advertised which ones link state has confirmed.
func (m *merger) declareLinks(links []DeclaredLink, advertised map[string]bool) {
	for _, link := range links {
		from, to := m.node(link.From), m.node(link.To)
		forth := m.declareDirection(from, to, link.FromInterface, nil)
		back := m.declareDirection(to, from, link.ToInterface, forth.reverse)
		for _, pair := range [][2]*draft{{forth, back}, {back, forth}} {
			d := pair[0]
			d.declared, d.used, d.reverse = link.Attributes, link.Used, pair[1]
			d.withdrawn = advertised[d.key] && !d.isLearnt
			if d.isLearnt {
				advertised[d.key] = true
			}
		}
	}
}

func (m *merger) declareDirection(from, to te.NodeID, iface string, d *draft) *draft {
	if d == nil || d.isDeclared {
		d = m.firstBetween(from, to, func(d *draft) bool {
			known := cmp.Or(d.port.port, d.learnt.Interface)
			return !d.isDeclared && (iface == "" || known == "" || known == iface)
		})
	}
	if d == nil {
		d = m.addLink(from, to, "")
	}
	// The key must not depend on whether link state has the link just now.
	earlier := 0
	for _, other := range m.between[[2]te.NodeID{from, to}] {
		if other.isDeclared {
			earlier++
		}
	}
	label := iface
	if label == "" && earlier > 0 {
		label = fmt.Sprintf("#%d", earlier+1)
	}
	d.key, d.isDeclared = m.linkKey(from, to, label), true
	if iface != "" {
		d.learnt.Interface = iface
		d.port = cmp.Or(m.findPort(from, func(name string, _ Port) bool { return name == iface }), d.port)
	} else if far := &m.nodes[to]; d.port.port == "" && far.Host && len(far.Addresses) > 0 {
		d.port = m.portToward(from, far.Addresses[0])
	}
	return d
}

func (a Attributes) or(b Attributes) Attributes {
	return Attributes{
		Bandwidth: cmp.Or(a.Bandwidth, b.Bandwidth), Delay: cmp.Or(a.Delay, b.Delay),
		Metric: cmp.Or(a.Metric, b.Metric), TEMetric: cmp.Or(a.TEMetric, b.TEMetric),
	}
}

func (m *merger) finishLinks() ([]te.Link, []portPair) {
	links, ports := make([]te.Link, len(m.links)), make([]portPair, len(m.links))
	for i, d := range m.links {
		links[i], ports[i].near = m.finishLink(d), d.port
		if d.reverse != nil {
			ports[i].far = d.reverse.port
		}
	}
	return links, ports
}

// aliases let a plan find its link again after a Network has come or gone, or
// a host that was known only by its address has been given a name.
func (m *merger) aliases(d *draft) []string {
	var keys []string
	if d.isLearnt {
		keys = append(keys, m.linkKey(d.from, d.to, d.label), m.linkKey(d.from, d.to, cmp.Or(d.port.port, d.learnt.Interface)))
	}
	if len(m.between[[2]te.NodeID{d.from, d.to}]) > 1 {
		return keys
	}
	unnamed := func(id te.NodeID) string {
		if node := &m.nodes[id]; node.Host && len(node.Addresses) > 0 {
			return node.Addresses[0].String()
		}
		return m.nodes[id].Name
	}
	return append(keys, m.linkKey(d.from, d.to, ""), unnamed(d.from)+" → "+unnamed(d.to))
}

func (m *merger) finishLink(d *draft) te.Link {
	said := d.declared.or(d.learnt.Attributes)
	link := te.Link{
		Key: d.key, From: d.from, To: d.to, Reverse: te.NoLink, Medium: cmp.Or(d.medium, d).id,
		Interface: cmp.Or(d.port.port, d.learnt.Interface), NextHops: d.learnt.Remote,
		Aliases: m.aliases(d), State: te.LinkOneWay, Load: d.used,
	}
	link.Metric, link.TEMetric, link.Delay = said.Costs()
	if d.declared.Bandwidth != nil {
		link.Capacity, link.CapacityFrom = *said.Bandwidth, "declared"
	} else if said.Bandwidth != nil {
		link.Capacity, link.CapacityFrom = *said.Bandwidth, "link state"
	}
	if d.reverse == nil {
		return link
	}
	link.Reverse, link.State = d.reverse.id, te.LinkUp
	if d.withdrawn || d.reverse.withdrawn {
		link.State = te.LinkDown
	}
	link.NextHops = slices.Concat(link.NextHops, d.reverse.learnt.Local)
	far, _ := d.reverse.port.lookUp(m.devices)
	for _, prefix := range far.Addresses {
		// A link-local next hop means nothing without its interface.
		if prefix.Addr().IsGlobalUnicast() {
			link.NextHops = append(link.NextHops, prefix.Addr())
		}
	}
	return link
}
