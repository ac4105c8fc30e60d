// Package unit reads and writes quantities as operators type them.
package unit

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Kind is a kind of quantity, with its base unit and the units written for it.
type Kind struct {
	name     string
	examples string
	symbol   string
	// factor gives what a unit, stripped of its prefix, is in the base unit.
	factor func(prefix, unit string) (float64, bool)
}

// The kinds, by base unit: bit/s, bytes, FLOPS, DMIPS, operations and seconds.
var (
	Bandwidth = Kind{"bandwidth", "50Mbps, 10Gbit/s or 125MB/s", "bps", bandwidthFactor}
	Size      = Kind{"size", "200MB or 16GiB", "B", sizeFactor}
	FLOPS     = Kind{"speed", "8TFLOPS", "FLOPS", spelled("", "flops", "flop/s")}
	DMIPS     = Kind{"speed", "40000 or 40kDMIPS", "DMIPS", spelled("", "dmips")}
	Work      = Kind{"work", "4e12 or 4TFLOP", "op", spelled("", "op", "ops", "flop", "flops")}
	Duration  = Kind{name: "duration", examples: "500us, 4ms or 2s"}
)

func spelled(spellings ...string) func(_, unit string) (float64, bool) {
	return func(_, unit string) (float64, bool) {
		for _, spelling := range spellings {
			if strings.EqualFold(unit, spelling) {
				return 1, true
			}
		}
		return 0, false
	}
}

func bandwidthFactor(prefix, unit string) (float64, bool) {
	if unit == "B/s" || unit == "Bps" {
		return 8, true
	}
	return spelled("", "bps", "b/s", "bit", "bit/s", "bits/s", "bits/sec")(prefix, unit)
}

func sizeFactor(prefix, unit string) (float64, bool) {
	// "200mb" is careless typing, but "200Mb" may well mean bits.
	if unit == "b" && prefix != strings.ToLower(prefix) {
		return 0, false
	}
	return spelled("", "b", "byte", "bytes")(prefix, unit)
}

var (
	quantity = regexp.MustCompile(`^([+-]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)\pZ*([kmgtpKMGTP]i?)?([\pL/]*)$`)
	prefixes = map[string]float64{
		"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
	}
)

// Parse reads a quantity and returns it in the kind's base unit. A bare number
// is in that unit already, except that a duration must name its own.
func (k Kind) Parse(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if k.factor == nil {
		return k.parseDuration(text)
	}
	parts := quantity.FindStringSubmatch(text)
	if parts == nil {
		return 0, k.malformed(text)
	}
	number, prefix, unit := strings.ReplaceAll(parts[1], "_", ""), parts[2], parts[3]
	factor, ok := k.factor(prefix, unit)
	if !ok {
		return 0, fmt.Errorf("unknown unit %q in %q: write a %s like %s", prefix+unit, text, k.name, k.examples)
	}
	// Exact arithmetic makes 1.1Gbps and 1100Mbps the same number.
	exact, ok := new(big.Rat).SetString(number)
	if !ok {
		return 0, k.malformed(text)
	}
	value, _ := exact.Mul(exact, new(big.Rat).SetFloat64(factor*prefixes[strings.ToLower(prefix)])).Float64()
	if math.IsInf(value, 0) {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return value, nil
}

func (k Kind) parseDuration(text string) (float64, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return 0, fmt.Errorf("%q needs a unit: write a duration like %s", text, k.examples)
	}
	d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "")))
	if err != nil {
		return 0, k.malformed(text)
	}
	return d.Seconds(), nil
}

func (k Kind) malformed(text string) error {
	hint := ""
	if strings.Contains(text, ",") {
		hint = ", with a point for decimals and no commas"
	}
	return fmt.Errorf("%q is no %s: write it like %s%s", text, k.name, k.examples, hint)
}

// Format writes a value in the base unit to three digits, as Parse reads it.
func (k Kind) Format(value float64) string {
	if math.IsInf(value, 1) {
		return "unlimited"
	}
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	if k.factor == nil {
		return Seconds(value).String()
	}
	scale := []string{"", "k", "M", "G", "T", "P"}
	for ; value >= 1000 && len(scale) > 1; scale = scale[1:] {
		value /= 1000
	}
	return strconv.FormatFloat(value, 'f', -1, 32) + scale[0] + k.symbol
}

// Seconds converts seconds to the nearest time.Duration.
func Seconds(seconds float64) time.Duration {
	if nanos := math.Round(seconds * 1e9); nanos < math.MaxInt64 {
		return time.Duration(nanos)
	}
	return math.MaxInt64
}
