package intent

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/loomway/loomway/controller/api"
)

func faultAt(field, format string, args ...any) error {
	return &api.FieldError{Field: field, Cause: fmt.Sprintf(format, args...)}
}

// CheckFields holds a message to the rules in its schema, and to two more: no
// number is negative or infinite, and no text has control characters.
func CheckFields(message proto.Message) error {
	err := protorange.Options{Stable: true}.Range(message.ProtoReflect(), func(at protopath.Values) error {
		last := at.Index(-1)
		if last.Step.Kind() == protopath.MapIndexStep && !isPlain(last.Step.MapIndex().String()) {
			return faultAt(fieldPath(at.Path), "the name has a control character")
		}
		switch value := last.Value.Interface().(type) {
		case float64:
			if !(value >= 0) || math.IsInf(value, 0) {
				return faultAt(fieldPath(at.Path), "must be a number of zero or more, not %v", value)
			}
		case string:
			if !isPlain(value) {
				return faultAt(fieldPath(at.Path), "%q has a control character", value)
			}
		}
		return nil
	}, nil)
	if err != nil {
		return err
	}
	err = protovalidate.Validate(message)
	if invalid, ok := errors.AsType[*protovalidate.ValidationError](err); ok {
		return describe(invalid.Violations[0])
	}
	return err
}

func isPlain(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

func describe(violation *protovalidate.Violation) error {
	words := strings.Split(protovalidate.FieldPathString(violation.Proto.GetField()), "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	field := strings.Join(words, "")
	switch violation.Proto.GetRuleId() {
	case "required":
		return faultAt(field, "is required")
	case "string.in":
		var choices []string
		for list, i := violation.RuleValue.List(), 0; i < list.Len(); i++ {
			choices = append(choices, list.Get(i).String())
		}
		return faultAt(field, "%q is not one of %s", violation.FieldValue.String(), strings.Join(choices, ", "))
	}
	cause := strings.TrimPrefix(violation.Proto.GetMessage(), "value ")
	if violation.FieldDescriptor != nil && proto.GetExtension(violation.FieldDescriptor.Options(), api.E_Unit) == api.Unit_UNIT_SECONDS {
		cause += "s"
	}
	return faultAt(field, "%s", cause)
}

// fieldPath spells a path as users' files do.
func fieldPath(path protopath.Path) string {
	var text strings.Builder
	for _, step := range path {
		switch step.Kind() {
		case protopath.FieldAccessStep:
			text.WriteString("." + step.FieldDescriptor().JSONName())
		case protopath.ListIndexStep:
			fmt.Fprintf(&text, "[%d]", step.ListIndex())
		case protopath.MapIndexStep:
			fmt.Fprintf(&text, "[%q]", protoreflect.Value(step.MapIndex()).String())
		default:
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
