// Package openconfig is the part of the OpenConfig models that Loomway uses, as
// gNMI carries it. Both our client and our agent are written against it.
package openconfig

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"
)

// listKeys names the key of each list that we read or write.
var listKeys = map[string]string{
	"interface": "name", "subinterface": "index", "address": "ip",
	"network-instance": "name", "policy": "policy-id", "rule": "sequence-id",
}

// Elem is a step of a path. A list entry has the value of its key.
type Elem struct{ Name, Key string }

// Path leads from the root to a node. In a pattern, an empty key and "*" match anything.
type Path []Elem

// Interface is the path of an interface, or with "*" of all.
func Interface(name string) Path { return Path{{Name: "interfaces"}, {"interface", name}} }

// Address extends an interface's path to an address on one of its subinterfaces.
func (p Path) Address(subinterface string, address netip.Addr) Path {
	list := "ipv6/addresses/address"
	if address.Is4() {
		list = "ipv4/addresses/address"
	}
	return p.Entry("subinterfaces/subinterface", subinterface).Entry(list, address.String())
}

// To extends the path by elements that are no list entries, given as "a/b".
func (p Path) To(names string) Path {
	p = slices.Grow(slices.Clip(p), strings.Count(names, "/")+1)
	for name := range strings.SplitSeq(names, "/") {
		p = append(p, Elem{Name: name})
	}
	return p
}

// Entry extends the path by a list, given as "container/list", and one key.
func (p Path) Entry(list, key string) Path {
	p = p.To(list)
	p[len(p)-1].Key = key
	return p
}

// Names joins the names of the elements, as To takes them.
func (p Path) Names() string {
	names := make([]string, len(p))
	for i, elem := range p {
		names[i] = elem.Name
	}
	return strings.Join(names, "/")
}

// String gives the path as gNMI tools write it.
func (p Path) String() string {
	var text strings.Builder
	for _, elem := range p {
		text.WriteString("/" + elem.Name)
		if elem.Key != "" {
			text.WriteString("[" + listKeys[elem.Name] + "=" + elem.Key + "]")
		}
	}
	return text.String()
}

// Meets reports whether two patterns agree as far as both go.
func (p Path) Meets(other Path) bool {
	open := func(text string) bool { return text == "" || text == "*" }
	for i := range min(len(p), len(other)) {
		a, b := p[i], other[i]
		if a.Name != b.Name && a.Name != "*" && b.Name != "*" || a.Key != b.Key && !open(a.Key) && !open(b.Key) {
			return false
		}
	}
	return true
}

// Covers reports whether other lies in the subtree that the pattern selects.
func (p Path) Covers(other Path) bool { return len(p) <= len(other) && p.Meets(other) }

// Proto converts the path for the wire.
func (p Path) Proto() *gnmi.Path {
	path := &gnmi.Path{}
	for _, elem := range p {
		e := &gnmi.PathElem{Name: elem.Name}
		if elem.Key != "" {
			e.Key = map[string]string{listKeys[elem.Name]: elem.Key}
		}
		path.Elem = append(path.Elem, e)
	}
	return path
}

// Join converts a prefix and a path from the wire. Either may be nil.
func Join(prefix, path *gnmi.Path) Path {
	joined := make(Path, 0, len(prefix.GetElem())+len(path.GetElem()))
	for _, part := range []*gnmi.Path{prefix, path} {
		for _, e := range part.GetElem() {
			joined = append(joined, elemOf(e))
		}
	}
	return joined
}

// elemOf keeps one key, which is all that any list of ours has.
func elemOf(e *gnmi.PathElem) Elem {
	elem := Elem{Name: unqualified(e.GetName())}
	if len(e.GetKey()) == 0 {
		return elem
	}
	if elem.Key = e.GetKey()[listKeys[elem.Name]]; elem.Key == "" {
		elem.Key = slices.Min(slices.Collect(maps.Values(e.GetKey())))
	}
	return elem
}

// unqualified strips the module from a name or an identity.
func unqualified(name string) string { return name[strings.LastIndex(name, ":")+1:] }
