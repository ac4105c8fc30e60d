package te

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// Match selects packets. A zero protocol or port matches any.
type Match struct {
	Source, Destination         netip.Prefix
	Protocol                    Protocol
	SourcePort, DestinationPort uint16
	DSCP                        uint8
	HasDSCP                     bool
}

// MaxSpecificity is the greatest value that Match.Specificity returns.
const MaxSpecificity = 2*128<<4 | 0b1111

// Specificity ranks matches: where two select a packet, the greater wins.
// Address bits count first, then destination port, source port, DSCP and
// protocol, so a match always beats one that it is a strict part of.
func (m Match) Specificity() int {
	rank := m.Source.Bits() + m.Destination.Bits()
	for _, set := range [...]bool{m.DestinationPort != 0, m.SourcePort != 0, m.HasDSCP, m.Protocol != 0} {
		rank <<= 1
		if set {
			rank++
		}
	}
	return rank
}

// Overlaps reports whether some packet is selected by both matches.
func (m Match) Overlaps(other Match) bool {
	return agree(m.DestinationPort, other.DestinationPort) && agree(m.SourcePort, other.SourcePort) &&
		agree(m.Protocol, other.Protocol) && (!m.HasDSCP || !other.HasDSCP || m.DSCP == other.DSCP) &&
		m.Source.Overlaps(other.Source) && m.Destination.Overlaps(other.Destination)
}

func agree[T ~uint8 | ~uint16](a, b T) bool { return a == 0 || b == 0 || a == b }

// Ties reports whether the matches compete for some packet and neither wins.
func (m Match) Ties(other Match) bool {
	return m.Overlaps(other) && m.Specificity() == other.Specificity()
}

// Reversed selects the replies to what m selects.
func (m Match) Reversed() Match {
	m.Source, m.Destination = m.Destination, m.Source
	m.SourcePort, m.DestinationPort = m.DestinationPort, m.SourcePort
	return m
}

// String gives the match as in "10.0.1.10 → 10.0.2.0/24 port 5201 tcp".
func (m Match) String() string {
	text := endText(m.Source, m.SourcePort) + " → " + endText(m.Destination, m.DestinationPort)
	if m.Protocol != 0 {
		text += " " + m.Protocol.String()
	}
	if m.HasDSCP {
		text += fmt.Sprintf(" dscp %d", m.DSCP)
	}
	return text
}

func endText(prefix netip.Prefix, port uint16) string {
	text := prefix.String()
	if prefix.IsSingleIP() {
		text = prefix.Addr().String()
	}
	if port != 0 {
		text += fmt.Sprintf(" port %d", port)
	}
	return text
}

// Protocol is an IP protocol number.
type Protocol uint8

// The protocols that carry ports.
const (
	TCP  Protocol = 6
	UDP  Protocol = 17
	sctp Protocol = 132
)

var protocolNames = map[Protocol]string{1: "icmp", TCP: "tcp", UDP: "udp", 47: "gre", 50: "esp", 58: "icmpv6", sctp: "sctp"}

// ParseProtocol reads a protocol's name or number. Empty text is any protocol.
func ParseProtocol(text string) (Protocol, error) {
	if text == "" {
		return 0, nil
	}
	for protocol, name := range protocolNames {
		if strings.EqualFold(text, name) {
			return protocol, nil
		}
	}
	number, err := strconv.ParseUint(text, 10, 8)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("unknown protocol %q: use tcp, udp, sctp, icmp, icmpv6, gre, esp or a number from 1 to 255", text)
	}
	return Protocol(number), nil
}

// HasPorts reports whether a match on this protocol may name a port.
func (p Protocol) HasPorts() bool { return p == 0 || p == TCP || p == UDP || p == sctp }

// String is the inverse of ParseProtocol.
func (p Protocol) String() string {
	if name, ok := protocolNames[p]; ok || p == 0 {
		return name
	}
	return strconv.Itoa(int(p))
}
