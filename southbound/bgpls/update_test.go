package bgpls

import (
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/osrg/gobgp/v3/pkg/packet/bgp"
	"pgregory.net/rapid"

	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/te/ted"
)

func show[T any](value *T) any {
	if value == nil {
		return "-"
	}
	return *value
}

func outline(u *update) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(u.advertised)) {
		switch o := u.advertised[key].(type) {
		case ted.Router:
			lines = append(lines, fmt.Sprint("node ", o.Name, " ", o.Addresses))
		case ted.Reach:
			lines = append(lines, fmt.Sprint("prefix ", o.Prefix, " ", o.Metric))
		case ted.Adjacency:
			lines = append(lines, fmt.Sprintln("link", o.From.ID, o.To.ID, o.Local, o.LocalIndex, show(o.Bandwidth), show(o.Metric), show(o.TEMetric), show(o.Delay)))
		}
	}
	return strings.Join(lines, "; ")
}

// The expected values are those of Wireshark and ExaBGP, beside the captures.
func TestCapturedUpdates(t *testing.T) {
	for name, want := range map[string]string{
		"bgpls/exabgp-ls-2":                    "link 10.1.1.1 10.1.4.1:10.1.1.2 [10.1.1.1] 0 - 1 - -",
		"bgpls/exabgp-ls-6":                    "link 0000.0000.0015 0003.0000.0009 [] 39 1e+10 10 - 10µs",
		"bgpls/exabgp-ls-7":                    "node HL5MMT1-107-IXR-R6",
		"bgpls/exabgp-ls-8":                    "prefix 10.134.2.88/30 100",
		"bgpls/yabgp-link-adjsid":              "[1.3.0.1] 0 - 10 10 -",
		"bgpls-constructed/default-route":      "prefix 0.0.0.0/0",
		"bgpls-constructed/unknown-nlri-type":  "link ",
		"bgpls-constructed/igp-metric-4-bytes": "[10.7.8.1] 0 1e+10 - - -",
	} {
		text, err := os.ReadFile(testkit.Shared(t, "data/southbound/"+name+".update.hex"))
		testkit.Must(t, err)
		message, err := hex.DecodeString(strings.TrimSpace(string(text)))
		testkit.Must(t, err)
		u, err := parseUpdate(message[bgp.BGP_HEADER_LENGTH:])
		testkit.Must(t, err)
		testkit.Says(t, outline(u), want)
		testkit.Equal(t, name+" faults", len(u.faults), 0)
	}
}

func body(t testing.TB, object ted.Advertisement) []byte {
	nlri, attribute, err := encode(65000, object)
	testkit.Must(t, err)
	data, err := advertisement(speakerID.RouterID, nlri, attribute).Body.Serialize()
	testkit.Must(t, err)
	return data
}

func TestWhatIsEncodedDecodes(t *testing.T) {
	for _, object := range linkState() {
		u, err := parseUpdate(body(t, object))
		testkit.Must(t, err)
		testkit.Equal(t, "objects", slices.Collect(maps.Values(u.advertised)), []ted.Advertisement{object})
	}
}

func TestRoutersNamesStayText(t *testing.T) {
	u, err := parseUpdate(body(t, ted.Router{ID: router("192.0.2.1"), Name: "r\x1b[2J\xff"}))
	testkit.Must(t, err)
	testkit.Says(t, outline(u), "r\ufffd[2J\ufffd")
}

func TestDamagedUpdateGivesAnErrorOrValidObjects(t *testing.T) {
	var bodies [][]byte
	for _, object := range linkState() {
		bodies = append(bodies, body(t, object))
	}
	testkit.Property(t, 5000, func(t *rapid.T) {
		data := slices.Clone(rapid.SampledFrom(bodies).Draw(t, "body"))
		for range rapid.IntRange(1, 3).Draw(t, "faults") {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		u, err := parseUpdate(data)
		if err != nil {
			return
		}
		for _, object := range u.advertised {
			if reach, ok := object.(ted.Reach); ok && !reach.Prefix.IsValid() {
				t.Fatalf("an invalid prefix in %+v", reach)
			}
			if link, ok := object.(ted.Adjacency); ok && link.Bandwidth != nil && !(*link.Bandwidth > 0) {
				t.Fatalf("a bandwidth of %v", *link.Bandwidth)
			}
		}
	})
}
