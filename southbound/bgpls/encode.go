package bgpls

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/osrg/gobgp/v3/pkg/packet/bgp"

	"github.com/loomway/loomway/te/ted"
)

// encode returns the NLRI and attribute of statically configured link state,
// whose router IDs are addresses.
func encode(as uint32, object ted.Advertisement) (nlri, attribute []byte, err error) {
	var kind uint16
	var descriptors, properties tlvs
	describe := func(role uint16, id ted.RouterID) {
		address, bad := netip.ParseAddr(id.ID)
		if bad != nil {
			err = fmt.Errorf("the router ID %q is no address", id.ID)
		}
		descriptors = append(descriptors, tlv{role, tlvs{{tlvAS, word(as)}, {tlvIGPRouterID, address.AsSlice()}}.bytes()})
	}
	switch o := object.(type) {
	case ted.Router:
		kind, properties = nlriNode, nodeProperties(o)
		describe(tlvLocalNode, o.ID)
	case ted.Adjacency:
		kind, properties = nlriLink, linkProperties(o)
		describe(tlvLocalNode, o.From)
		describe(tlvRemoteNode, o.To)
		descriptors = slices.Concat(descriptors, addressTLVs(o.Local, tlvLocal4, tlvLocal6), addressTLVs(o.Remote, tlvRemote4, tlvRemote6))
		if len(o.Local) == 0 {
			descriptors = append(descriptors, tlv{tlvLinkIDs, append(word(o.LocalIndex), word(o.RemoteIndex)...)})
		}
	case ted.Reach:
		if kind, properties = nlriPrefix6, (tlvs{{tlvPrefixMetric, word(o.Metric)}}); o.Prefix.Addr().Is4() {
			kind = nlriPrefix4
		}
		describe(tlvLocalNode, o.Router)
		bits := o.Prefix.Bits()
		descriptors = append(descriptors, tlv{tlvReachability, append([]byte{byte(bits)}, o.Prefix.Addr().AsSlice()[:(bits+7)/8]...)})
	}
	// TLVs go in ascending order, so that equal NLRI are equal bytes.
	for _, list := range []tlvs{descriptors, properties} {
		slices.SortStableFunc(list, func(a, b tlv) int { return cmp.Compare(a.kind, b.kind) })
	}
	header := binary.BigEndian.AppendUint64([]byte{protocolStatic}, 0)
	return tlvs{{kind, append(header, descriptors.bytes()...)}}.bytes(), properties.bytes(), err
}

func nodeProperties(router ted.Router) tlvs {
	properties := addressTLVs(router.Addresses, tlvRouterID4, tlvRouterID6)
	if router.Name != "" {
		properties = append(properties, tlv{tlvNodeName, []byte(router.Name)})
	}
	if router.Overloaded || router.Host {
		properties = append(properties, tlv{tlvNodeFlags, []byte{overloadBit}})
	}
	return properties
}

func linkProperties(link ted.Adjacency) tlvs {
	var properties tlvs
	if link.Bandwidth != nil {
		properties = append(properties, tlv{tlvBandwidth, word(math.Float32bits(float32(*link.Bandwidth / 8)))})
	}
	if link.TEMetric != nil {
		properties = append(properties, tlv{tlvTEMetric, word(*link.TEMetric)})
	}
	if link.Metric != nil {
		properties = append(properties, tlv{tlvIGPMetric, word(min(*link.Metric, max24))[1:]})
	}
	if link.Interface != "" {
		properties = append(properties, tlv{tlvLinkName, []byte(link.Interface)})
	}
	if link.Delay != nil {
		properties = append(properties, tlv{tlvDelay, word(uint32(min(link.Delay.Microseconds(), max24)))})
	}
	return properties
}

func addressTLVs(addresses []netip.Addr, kind4, kind6 uint16) tlvs {
	var list tlvs
	for _, address := range addresses {
		kind := kind6
		if address.Is4() {
			kind = kind4
		}
		list = append(list, tlv{kind, address.AsSlice()})
	}
	return list
}

func word(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

func family() []byte { return append(binary.BigEndian.AppendUint16(nil, afi), safi) }

func rawAttribute(kind bgp.BGPAttrType, value []byte) bgp.PathAttributeInterface {
	return bgp.NewPathAttributeUnknown(bgp.BGP_ATTR_FLAG_OPTIONAL, kind, value)
}

// advertisement is an internal peer's UPDATE for one NLRI.
func advertisement(nextHop netip.Addr, nlri, attribute []byte) *bgp.BGPMessage {
	const defaultPreference = 100
	attributes := []bgp.PathAttributeInterface{
		bgp.NewPathAttributeOrigin(bgp.BGP_ORIGIN_ATTR_TYPE_IGP), bgp.NewPathAttributeAsPath(nil), bgp.NewPathAttributeLocalPref(defaultPreference),
		rawAttribute(bgp.BGP_ATTR_TYPE_MP_REACH_NLRI, slices.Concat(family(), []byte{4}, nextHop.AsSlice(), []byte{0}, nlri)),
	}
	if len(attribute) > 0 {
		attributes = append(attributes, rawAttribute(bgp.BGP_ATTR_TYPE_LS, attribute))
	}
	return bgp.NewBGPUpdateMessage(nil, attributes, nil)
}

// withdrawal is the UPDATE that withdraws an NLRI or, with none, the end-of-RIB.
func withdrawal(nlri []byte) *bgp.BGPMessage {
	return bgp.NewBGPUpdateMessage(nil, []bgp.PathAttributeInterface{rawAttribute(bgp.BGP_ATTR_TYPE_MP_UNREACH_NLRI, append(family(), nlri...))}, nil)
}
