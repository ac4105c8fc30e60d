package bgpls

import (
	"encoding/binary"
	"fmt"

	"github.com/osrg/gobgp/v3/pkg/packet/bgp"

	"github.com/loomway/loomway/te/ted"
)

// update is an UPDATE message, with each object keyed by its raw NLRI.
type update struct {
	withdrawn  []string
	advertised map[string]ted.Advertisement
	endOfRIB   bool
	// faults are the parts that were left out as malformed.
	faults []error
}

// parseUpdate walks the message itself, because gobgp's parser drops the delay
// TLVs and whole messages that are valid. An error means that the NLRI cannot
// be told apart, which has to end the session (RFC 9552, section 8.2.2).
func parseUpdate(body []byte) (*update, error) {
	attributes, err := pathAttributes(body)
	if err != nil {
		return nil, err
	}
	u := &update{advertised: map[string]ted.Advertisement{}}
	if unreach, ok := ofOurFamily(attributes[bgp.BGP_ATTR_TYPE_MP_UNREACH_NLRI]); ok {
		list, err := parseTLVs(unreach)
		if err != nil {
			return nil, fmt.Errorf("withdrawn NLRI: %w", err)
		}
		for _, nlri := range list {
			u.withdrawn = append(u.withdrawn, keyOf(nlri))
		}
		u.endOfRIB = len(list) == 0 && len(attributes) == 1
	}
	reach, ok := ofOurFamily(attributes[bgp.BGP_ATTR_TYPE_MP_REACH_NLRI])
	if !ok {
		return u, nil
	}
	// The next hop has a length byte before it and a reserved byte after it.
	if len(reach) == 0 || len(reach) < int(reach[0])+2 {
		return nil, fmt.Errorf("next hop: %w", errTruncated)
	}
	list, err := parseTLVs(reach[int(reach[0])+2:])
	if err != nil {
		return nil, fmt.Errorf("NLRI: %w", err)
	}
	properties, err := parseTLVs(attributes[bgp.BGP_ATTR_TYPE_LS])
	if err != nil {
		u.faults = append(u.faults, fmt.Errorf("link-state attribute: %w", err))
	}
	for _, nlri := range list {
		if object, err := decode(nlri, properties); err != nil {
			u.faults = append(u.faults, fmt.Errorf("NLRI of type %d: %w", nlri.kind, err))
		} else if object != nil {
			u.advertised[keyOf(nlri)] = object
		}
	}
	return u, nil
}

func keyOf(nlri tlv) string { return string(tlvs{nlri}.bytes()) }

// ofOurFamily strips the address family from an attribute, if it is link state.
func ofOurFamily(attribute []byte) ([]byte, bool) {
	if len(attribute) < 3 || binary.BigEndian.Uint16(attribute) != afi || attribute[2] != safi {
		return nil, false
	}
	return attribute[3:], true
}

func pathAttributes(body []byte) (map[bgp.BGPAttrType][]byte, error) {
	_, rest, ok := cutCounted(body, 2) // Withdrawn IPv4 routes.
	if !ok {
		return nil, errTruncated
	}
	if rest, _, ok = cutCounted(rest, 2); !ok {
		return nil, errTruncated
	}
	attributes := map[bgp.BGPAttrType][]byte{}
	for len(rest) > 0 {
		if len(rest) < 2 {
			return nil, errTruncated
		}
		kind, width := bgp.BGPAttrType(rest[1]), 1
		if bgp.BGPAttrFlag(rest[0])&bgp.BGP_ATTR_FLAG_EXTENDED_LENGTH != 0 {
			width = 2
		}
		var value []byte
		if value, rest, ok = cutCounted(rest[2:], width); !ok {
			return nil, fmt.Errorf("attribute %d: %w", kind, errTruncated)
		}
		if _, repeated := attributes[kind]; !repeated {
			attributes[kind] = value
		}
	}
	return attributes, nil
}

// cutCounted splits off a value that follows its length, of the given width.
func cutCounted(data []byte, width int) (value, rest []byte, ok bool) {
	if len(data) < width {
		return nil, nil, false
	}
	end := width + int(number(data[:width]))
	if end > len(data) {
		return nil, nil, false
	}
	return data[width:end], data[end:], true
}
