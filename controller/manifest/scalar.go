package manifest

import (
	"math"
	"strconv"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te/unit"
)

var units = map[api.Unit]unit.Kind{
	api.Unit_UNIT_BITS_PER_SECOND: unit.Bandwidth,
	api.Unit_UNIT_BYTES:           unit.Size,
	api.Unit_UNIT_SECONDS:         unit.Duration,
	api.Unit_UNIT_FLOPS:           unit.FLOPS,
	api.Unit_UNIT_DMIPS:           unit.DMIPS,
	api.Unit_UNIT_OPERATIONS:      unit.Work,
}

// scalar reads a value by the field's type, not by YAML's guess at it, so that
// a node named "no" or "1e3" keeps its name.
func (d *decoder) scalar(field string, node *yaml.Node, descriptor protoreflect.FieldDescriptor) (protoreflect.Value, error) {
	var none protoreflect.Value
	if node = resolve(node); node.Kind != yaml.ScalarNode {
		return none, d.faultf(field, "expected a single value")
	}
	text := strings.TrimSpace(node.Value)
	if strings.IndexAny(text, "“”‘’„") == 0 {
		return none, d.faultf(field, "%s is in typographic quotes: use straight ones", text)
	}
	written, _ := proto.GetExtension(descriptor.Options(), api.E_Unit).(api.Unit)
	if kind, ok := units[written]; ok {
		value, err := kind.Parse(text)
		if err != nil {
			return none, d.faultf(field, "%v", err)
		}
		return protoreflect.ValueOfFloat64(value), nil
	}
	switch descriptor.Kind() {
	case protoreflect.BoolKind:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return protoreflect.ValueOfBool(true), nil
		case "false", "no", "off":
			return protoreflect.ValueOfBool(false), nil
		}
		return none, d.faultf(field, "%q is neither true nor false", text)
	case protoreflect.DoubleKind:
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return none, d.faultf(field, "%q is no number", text)
		}
		return protoreflect.ValueOfFloat64(value), nil
	case protoreflect.Uint32Kind:
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || value < 0 || value > math.MaxUint32 || value != math.Trunc(value) {
			return none, d.faultf(field, "%q is no whole number, or is out of range", text)
		}
		return protoreflect.ValueOfUint32(uint32(value)), nil
	default:
		return protoreflect.ValueOfString(canonical(text, descriptor)), nil
	}
}

// canonical spells one of a field's fixed choices as the schema does.
func canonical(text string, descriptor protoreflect.FieldDescriptor) string {
	rules, _ := proto.GetExtension(descriptor.Options(), validate.E_Field).(*validate.FieldRules)
	for _, choice := range rules.GetString().GetIn() {
		if strings.EqualFold(text, choice) {
			return choice
		}
	}
	return text
}
