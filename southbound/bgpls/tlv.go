package bgpls

import (
	"encoding/binary"
	"errors"
)

// The address family, from https://www.rfc-editor.org/rfc/rfc9552#section-5.2.
const (
	afi  = 16388
	safi = 71
)

// NLRI types.
const (
	nlriNode    = 1
	nlriLink    = 2
	nlriPrefix4 = 3
	nlriPrefix6 = 4
)

// Protocol IDs of link state that no IGP flooded.
const (
	protocolDirect = 4
	protocolStatic = 5
)

// TLV types, from RFC 9552 and, for delay, RFC 8571.
const (
	tlvLocalNode    = 256
	tlvRemoteNode   = 257
	tlvLinkIDs      = 258
	tlvLocal4       = 259
	tlvRemote4      = 260
	tlvLocal6       = 261
	tlvRemote6      = 262
	tlvReachability = 265
	tlvAS           = 512
	tlvIGPRouterID  = 515
	tlvBGPRouterID  = 516
	tlvNodeFlags    = 1024
	tlvNodeName     = 1026
	tlvRouterID4    = 1028
	tlvRouterID6    = 1029
	tlvBandwidth    = 1089
	tlvTEMetric     = 1092
	tlvIGPMetric    = 1095
	tlvLinkName     = 1098
	tlvDelay        = 1114
	tlvDelayRange   = 1115
	tlvPrefixMetric = 1155
)

const (
	overloadBit = 0x80
	// max24 is the most that a 24-bit metric or delay can say.
	max24 = 1<<24 - 1
)

var errTruncated = errors.New("a length runs past the end of its container")

// tlv is a type and a value. NLRI have this form too.
type tlv struct {
	kind  uint16
	value []byte
}

type tlvs []tlv

func parseTLVs(data []byte) (tlvs, error) {
	var list tlvs
	for len(data) > 0 {
		if len(data) < 4 {
			return nil, errTruncated
		}
		end := 4 + int(binary.BigEndian.Uint16(data[2:]))
		if end > len(data) {
			return nil, errTruncated
		}
		list, data = append(list, tlv{binary.BigEndian.Uint16(data), data[4:end]}), data[end:]
	}
	return list, nil
}

// find returns the first value of the kind whose length is within the bounds.
// One of another length is passed over, and costs its neighbours nothing.
func (list tlvs) find(kind uint16, shortest, longest int) []byte {
	for _, t := range list {
		if t.kind == kind && len(t.value) >= shortest && len(t.value) <= longest {
			return t.value
		}
	}
	return nil
}

func (list tlvs) bytes() []byte {
	var data []byte
	for _, t := range list {
		data = binary.BigEndian.AppendUint16(data, t.kind)
		data = append(binary.BigEndian.AppendUint16(data, uint16(len(t.value))), t.value...)
	}
	return data
}

// number reads a big-endian number of up to four bytes.
func number(value []byte) uint32 {
	var n uint32
	for _, b := range value {
		n = n<<8 | uint32(b)
	}
	return n
}
