package openconfig

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

var speedUnits = []struct {
	suffix string
	bits   float64
}{{"GB", 1e9}, {"MB", 1e6}, {"KB", 1e3}}

// ParseSpeed reads an identity such as SPEED_100GB as bit/s, or zero.
func ParseSpeed(identity string) float64 {
	for _, unit := range speedUnits {
		if digits, ok := strings.CutSuffix(strings.TrimPrefix(identity, "SPEED_"), unit.suffix); ok {
			count, _ := strconv.ParseUint(digits, 10, 32)
			return float64(count) * unit.bits
		}
	}
	return 0
}

// FormatSpeed writes bit/s in the pattern of OpenConfig's identities. For the
// rate of a shaper, such as SPEED_50MB, that is one which the model lacks.
func FormatSpeed(speed float64) string {
	speed = math.Round(speed/1e3) * 1e3
	for _, unit := range speedUnits {
		if speed > 0 && math.Mod(speed, unit.bits) == 0 {
			return fmt.Sprintf("SPEED_%.0f%s", speed/unit.bits, unit.suffix)
		}
	}
	return "SPEED_UNKNOWN"
}
