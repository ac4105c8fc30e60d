package gnmi

import (
	"time"

	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te/ted"
)

// implausible is the multiple of a port's speed from which a rate is an
// artefact. It leaves room for a shaper's bursts and for virtual links.
const implausible = 4

// sample is when a value was taken by the device's clock, and came by ours.
type sample struct {
	interval         time.Duration
	stamped, arrived time.Time
}

// counter turns readings of an octet counter into a rate.
type counter struct {
	// sample and octets are the baseline.
	sample
	octets uint64
	rate   ted.Rate
}

// read takes the rate from the device's timestamps, and its age from ours.
func (c *counter) read(leaf openconfig.Leaf, s sample, lineRate float64) {
	octets, err := leaf.Uint(64)
	if err != nil {
		return
	}
	elapsed := s.stamped.Sub(c.stamped)
	switch {
	case c.arrived.IsZero(), octets < c.octets, elapsed < 0:
		// A counter that falls was reset, and 64 bits do not wrap.
	case elapsed == 0 && octets == c.octets:
		// Some devices stamp a value with its last change: the link is idle.
		if s.arrived.Sub(c.arrived) >= s.interval/2 {
			c.rate, c.arrived = ted.Rate{At: s.arrived}, s.arrived
		}
		return
	case elapsed < s.interval/4:
		return // Too short a span gives a wild rate, so let it grow.
	default:
		if rate := float64(octets-c.octets) * 8 / elapsed.Seconds(); lineRate == 0 || rate < implausible*lineRate {
			c.rate = ted.Rate{Value: rate, At: s.arrived}
		}
	}
	c.sample, c.octets = s, octets
}
