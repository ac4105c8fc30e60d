package te

import (
	"net/netip"
	"testing"

	"pgregory.net/rapid"

	"github.com/loomway/loomway/lab/testkit"
)

func drawMatch(t *rapid.T) Match {
	prefix := func() netip.Prefix {
		return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, rapid.ByteRange(0, 1).Draw(t, "host")}), rapid.IntRange(31, 32).Draw(t, "bits")).Masked()
	}
	m := Match{
		Source: prefix(), Destination: prefix(), Protocol: rapid.SampledFrom([]Protocol{0, TCP, UDP}).Draw(t, "protocol"),
		SourcePort: rapid.Uint16Range(0, 2).Draw(t, "from"), DestinationPort: rapid.Uint16Range(0, 2).Draw(t, "to"), HasDSCP: rapid.Bool().Draw(t, "marked"),
	}
	if m.HasDSCP {
		m.DSCP = rapid.Uint8Range(0, 1).Draw(t, "dscp")
	}
	return m
}

// selected has a bit for each of the 64 packets that drawn matches tell apart.
func selected(m Match) (packets uint64) {
	for p := range 64 {
		bit := func(n int) uint8 { return uint8(p >> n & 1) }
		if m.Source.Contains(netip.AddrFrom4([4]byte{10, 0, 0, bit(0)})) && m.Destination.Contains(netip.AddrFrom4([4]byte{10, 0, 0, bit(1)})) &&
			m.Protocol != []Protocol{TCP, UDP}[bit(2)] && m.SourcePort != uint16(1+bit(3)) && m.DestinationPort != uint16(1+bit(4)) &&
			(!m.HasDSCP || m.DSCP == bit(5)) {
			packets |= 1 << p
		}
	}
	return packets
}

func TestMatchesBehaveAsSetsOfPackets(t *testing.T) {
	testkit.Property(t, 5000, func(t *rapid.T) {
		a, b := drawMatch(t), drawMatch(t)
		both := selected(a) & selected(b)
		if a.Overlaps(b) != (both != 0) {
			t.Fatalf("Overlaps(%s, %s) is %v", a, b, a.Overlaps(b))
		}
		if a != b && both == selected(a) && a.Specificity() <= b.Specificity() {
			t.Fatalf("%s is a part of %s, and does not beat it", a, b)
		}
	})
}

func TestLocate(t *testing.T) {
	g := NewGraph(
		[]Node{{Name: "r1"}, {Name: "r2"}, {Name: "h", Host: true, Addresses: []netip.Addr{netip.MustParseAddr("172.16.0.9")}}},
		[]Link{{From: 2, To: 1}},
		[]Prefix{
			{Prefix: netip.MustParsePrefix("0.0.0.0/0"), Router: 0},
			{Prefix: netip.MustParsePrefix("10.0.0.0/16"), Router: 0},
			{Prefix: netip.MustParsePrefix("10.0.2.0/24"), Router: 1},
		})
	for text, want := range map[string]string{
		"172.16.0.9":    "h",
		"172.16.0.0/24": "r2",
		"10.0.1.0/24":   "r1",
		"10.0.2.128/25": "r2",
		"10.0.0.0/16":   "lies behind several routers",
		"fd00::/64":     "no router advertises fd00::/64",
	} {
		prefix, err := ParsePrefix(text)
		testkit.Must(t, err)
		if node, err := g.Locate(prefix); err != nil {
			testkit.Says(t, err, want)
		} else {
			testkit.Equal(t, text, g.Nodes[node].Name, want)
		}
	}
}
