package bgpls

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"github.com/loomway/loomway/te/ted"
)

// decode returns what an NLRI and its attribute say, or nil if the NLRI is of
// a type that we have no use for.
func decode(nlri tlv, properties tlvs) (ted.Advertisement, error) {
	if nlri.kind < nlriNode || nlri.kind > nlriPrefix6 {
		return nil, nil
	}
	const header = 9 // The protocol and the identifier of its instance.
	if len(nlri.value) < header {
		return nil, errTruncated
	}
	protocol, instance := nlri.value[0], binary.BigEndian.Uint64(nlri.value[1:])
	descriptors, err := parseTLVs(nlri.value[header:])
	if err != nil {
		return nil, err
	}
	local, err := routerID(instance, descriptors, tlvLocalNode)
	if err != nil {
		return nil, err
	}
	switch nlri.kind {
	case nlriNode:
		return decodeNode(local, protocol, properties), nil
	case nlriLink:
		remote, err := routerID(instance, descriptors, tlvRemoteNode)
		if err != nil {
			return nil, err
		}
		return decodeLink(local, remote, descriptors, properties), nil
	}
	return decodePrefix(local, nlri.kind, descriptors, properties)
}

// routerID leaves out the level and the area, so that a router in several is one node.
func routerID(instance uint64, descriptors tlvs, kind uint16) (ted.RouterID, error) {
	node, err := parseTLVs(descriptors.find(kind, 0, math.MaxUint16))
	if err != nil {
		return ted.RouterID{}, err
	}
	raw := node.find(tlvIGPRouterID, 4, 16)
	if raw == nil {
		raw = node.find(tlvBGPRouterID, 4, 4)
	}
	id := ted.RouterID{Domain: fmt.Sprintf("AS %d instance %d", number(node.find(tlvAS, 4, 4)), instance)}
	switch len(raw) {
	case 4, 16:
		address, _ := netip.AddrFromSlice(raw)
		id.ID = address.String()
	case 6:
		id.ID = fmt.Sprintf("%x.%x.%x", raw[:2], raw[2:4], raw[4:])
	case 7: // An IS-IS pseudonode.
		id.ID = fmt.Sprintf("%x.%x.%x.%x", raw[:2], raw[2:4], raw[4:6], raw[6:])
	case 8: // An OSPF pseudonode.
		id.ID = fmt.Sprintf("%s:%s", netip.AddrFrom4([4]byte(raw)), netip.AddrFrom4([4]byte(raw[4:])))
	default:
		return id, errors.New("a node has no router ID")
	}
	return id, nil
}

func decodeNode(id ted.RouterID, protocol byte, properties tlvs) ted.Router {
	overloaded := number(properties.find(tlvNodeFlags, 1, 1))&overloadBit != 0
	return ted.Router{
		ID: id, Name: text(properties.find(tlvNodeName, 1, 255)), Addresses: addresses(properties, tlvRouterID4, tlvRouterID6),
		Overloaded: overloaded,
		// A node that runs no IGP and takes no transit traffic is a host.
		Host: overloaded && (protocol == protocolStatic || protocol == protocolDirect),
	}
}

func decodeLink(from, to ted.RouterID, descriptors, properties tlvs) ted.Adjacency {
	link := ted.Adjacency{
		From: from, To: to, Interface: text(properties.find(tlvLinkName, 1, 255)),
		Local: addresses(descriptors, tlvLocal4, tlvLocal6), Remote: addresses(descriptors, tlvRemote4, tlvRemote6),
	}
	for _, list := range []tlvs{properties, descriptors} {
		if ids := list.find(tlvLinkIDs, 8, 8); ids != nil {
			link.LocalIndex, link.RemoteIndex = number(ids[:4]), number(ids[4:])
		}
	}
	// Routers say zero for a bandwidth that they do not know.
	if bytes := math.Float32frombits(number(properties.find(tlvBandwidth, 4, 4))); bytes > 0 && bytes <= math.MaxFloat32 {
		link.Bandwidth = new(bitsPerSecond(bytes))
	}
	if value := properties.find(tlvIGPMetric, 1, 3); len(value) == 1 {
		link.Metric = new(number(value) & 0x3f) // IS-IS narrow metrics have six bits.
	} else if value != nil {
		link.Metric = new(number(value))
	}
	if value := properties.find(tlvTEMetric, 3, 4); value != nil {
		link.TEMetric = new(number(value))
	}
	for _, value := range [][]byte{properties.find(tlvDelayRange, 8, 8), properties.find(tlvDelay, 4, 4)} {
		if value != nil {
			link.Delay = new(time.Duration(number(value[1:4])) * time.Microsecond)
		}
	}
	return link
}

// bitsPerSecond undoes the wire's rounding to a float32 of bytes, which would
// leave a 100 Gbit/s link 2 kbit/s short of a 100 Gbit/s reservation.
func bitsPerSecond(bytes float32) float64 {
	exact := float64(bytes) * 8
	for step := 1e12; step >= 1; step /= 10 {
		if round := math.Round(exact/step) * step; float32(round/8) == bytes {
			return round
		}
	}
	return exact
}

func decodePrefix(router ted.RouterID, kind uint16, descriptors, properties tlvs) (ted.Advertisement, error) {
	raw := make([]byte, 16)
	if kind == nlriPrefix4 {
		raw = raw[:4]
	}
	value := descriptors.find(tlvReachability, 1, 1+len(raw))
	if value == nil || int(value[0]) > 8*(len(value)-1) {
		return nil, errors.New("the prefix is missing or cut short")
	}
	copy(raw, value[1:])
	address, _ := netip.AddrFromSlice(raw)
	return ted.Reach{
		Router: router, Prefix: netip.PrefixFrom(address, int(value[0])).Masked(), Metric: number(properties.find(tlvPrefixMetric, 4, 4)),
	}, nil
}

func addresses(list tlvs, kind4, kind6 uint16) []netip.Addr {
	var found []netip.Addr
	for _, t := range list {
		if address, ok := netip.AddrFromSlice(t.value); ok && (t.kind == kind4 && address.Is4() || t.kind == kind6 && address.Is6()) {
			found = append(found, address)
		}
	}
	return found
}

// text makes a router's bytes safe for protobuf and for a terminal.
func text(value []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.TrimRight(string(value), "\x00"))
}
