package unit

import (
	"testing"

	"github.com/loomway/loomway/lab/testkit"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		kind  Kind
		want  float64
		texts []string
	}{
		{Bandwidth, 1.1e9, []string{"1.1Gbps", "1100 Mbit/s", "1.1G", "1.1e9", "1_100_000_000", "137.5MB/s", "1.1\u00a0gbps", " 1100mbit "}},
		{Size, 200e6, []string{"200MB", "200 mb", "200M", "0.2GB", "2e8", "200000000 bytes"}},
		{Size, 16 << 30, []string{"16GiB", "16Gi"}},
		{FLOPS, 8e12, []string{"8TFLOPS", "8 TFlop/s", "8e12"}},
		{DMIPS, 4e4, []string{"40000", "40kDMIPS", "40000 DMIPS"}},
		{Work, 4e12, []string{"4e12", "4TFLOP", "4000 Gops"}},
		{Duration, 0.0025, []string{"2.5ms", "2500us", "2500 µs", "0.0025s", "2.5 MS"}},
	} {
		for _, text := range c.texts {
			got, err := c.kind.Parse(text)
			testkit.Must(t, err)
			testkit.Equal(t, text, got, c.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct {
		kind        Kind
		text, cause string
	}{
		{Bandwidth, "10GB", `unknown unit "GB"`},
		{Bandwidth, "1,5G", "a point for decimals"},
		{Bandwidth, "1e999", "too large"},
		{Bandwidth, ".inf", "is no bandwidth"},
		{Size, "200Mb", `unknown unit "Mb"`},
		{Size, "5Mbps", `unknown unit "Mbps"`},
		{Duration, "4", "needs a unit"},
		{Duration, "4 parsecs", "is no duration"},
	} {
		_, err := c.kind.Parse(c.text)
		testkit.Says(t, err, c.cause)
	}
}

func TestFormat(t *testing.T) {
	testkit.Equal(t, "texts",
		[]string{Bandwidth.Format(0), Bandwidth.Format(383.4e6), Bandwidth.Format(999.9e6), Size.Format(1500), Duration.Format(0.17449)},
		[]string{"0bps", "383Mbps", "1Gbps", "1.5kB", "174ms"})
}
