package manifest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/loomway/loomway/controller/api"
)

// maxValues stops aliases of aliases from expanding without bound.
const maxValues = 5_000_000

// decoder fills protobuf messages from YAML, led by their descriptors.
type decoder struct {
	*origin
	values int
}

func newDecoder(file string, root *yaml.Node) *decoder {
	return &decoder{origin: &origin{file, map[string]int{"": root.Line}}}
}

func (d *decoder) faultf(field, format string, args ...any) error {
	return d.fault(field, fmt.Sprintf(format, args...))
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return resolve(node).Tag == "!!null" }

func join(field, key string) string { return strings.TrimPrefix(field+"."+key, ".") }

// pair is an entry of a mapping.
type pair struct {
	key   string
	line  int
	value *yaml.Node
}

// pairs lists a mapping's entries, with those merged in by "<<" last.
func (d *decoder) pairs(field string, node *yaml.Node, within ...*yaml.Node) ([]pair, error) {
	if node = resolve(node); node.Kind != yaml.MappingNode {
		return nil, d.faultf(field, "expected keys and values, as in {name: a}")
	}
	if d.values += len(node.Content); d.values > maxValues || slices.Contains(within, node) {
		return nil, d.faultf(field, "aliases expand to more than %d values", maxValues)
	}
	var own []pair
	var merged []*yaml.Node
	lines := map[string]int{}
	for entry := range slices.Chunk(node.Content, 2) {
		key, value := resolve(entry[0]), resolve(entry[1])
		name := strings.TrimSpace(key.Value)
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case lines[name] != 0 && field == "" && name == "kind":
			return nil, &Error{d.file, key.Line, `"kind" is given twice: put a line of --- between documents`}
		case lines[name] != 0:
			return nil, &Error{d.file, key.Line, fmt.Sprintf("%q is given twice, first on line %d", name, lines[name])}
		default:
			own, lines[name] = append(own, pair{name, key.Line, value}), key.Line
		}
	}
	for _, source := range merged {
		inherited, err := d.pairs(field, source, append(within, node)...)
		if err != nil {
			return nil, err
		}
		for _, p := range inherited {
			if lines[p.key] == 0 {
				own, lines[p.key] = append(own, p), p.line
			}
		}
	}
	return own, nil
}

func (d *decoder) document(node *yaml.Node) (*api.Document, error) {
	kinds := strings.Join(api.Kinds(), ", ")
	if resolve(node).Kind != yaml.MappingNode {
		return nil, d.faultf("", "expected a document with a kind (%s) and a name", kinds)
	}
	pairs, err := d.pairs("", node)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(pairs, func(p pair) bool { return p.key == "kind" })
	if at < 0 {
		return nil, d.faultf("", "the document has no kind: give one of %s", kinds)
	}
	kind := pairs[at]
	document := &api.Document{}
	fields := document.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); strings.EqualFold(strings.TrimSpace(kind.value.Value), string(field.Message().Name())) {
			return document, d.fill("", slices.Delete(pairs, at, at+1), document.ProtoReflect().Mutable(field).Message())
		}
	}
	return nil, &Error{d.file, kind.line, fmt.Sprintf("unknown kind %q: give one of %s", kind.value.Value, kinds)}
}

func (d *decoder) message(field string, node *yaml.Node, message protoreflect.Message) error {
	pairs, err := d.pairs(field, node)
	if err != nil {
		return err
	}
	return d.fill(field, pairs, message)
}

func (d *decoder) fill(field string, pairs []pair, message protoreflect.Message) error {
	fields := message.Descriptor().Fields()
	for _, p := range pairs {
		descriptor := fields.ByJSONName(p.key)
		if descriptor == nil {
			return d.unknownKey(field, p, fields)
		}
		name := join(field, p.key)
		d.lines[name] = p.line
		var err error
		switch {
		case isNull(p.value):
		case descriptor.IsMap():
			err = d.mapping(name, p.value, descriptor, message.Mutable(descriptor).Map())
		case descriptor.IsList():
			err = d.list(name, p.value, descriptor, message.Mutable(descriptor).List())
		case descriptor.Message() != nil:
			err = d.message(name, p.value, message.Mutable(descriptor).Message())
		default:
			var value protoreflect.Value
			if value, err = d.scalar(name, p.value, descriptor); err == nil {
				message.Set(descriptor, value)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) unknownKey(field string, p pair, fields protoreflect.FieldDescriptors) error {
	var known []string
	for i := range fields.Len() {
		known = append(known, fields.Get(i).JSONName())
	}
	where, hint := "", "the keys here are "+strings.Join(known, ", ")
	if field != "" {
		where = field + ": "
	}
	if strings.Contains(p.key, ":") {
		hint = "a colon needs a space after it"
	} else if isNull(p.value) && strings.IndexAny(p.key, "0123456789") == 0 {
		hint = "a comma ends a value, so write numbers with a point for decimals and no commas"
	}
	return &Error{d.file, p.line, fmt.Sprintf("%sunknown key %q: %s", where, p.key, hint)}
}

// list takes a single value for a list of one.
func (d *decoder) list(field string, node *yaml.Node, descriptor protoreflect.FieldDescriptor, list protoreflect.List) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	if d.values += len(items); d.values > maxValues {
		return d.faultf(field, "aliases expand to more than %d values", maxValues)
	}
	for _, item := range items {
		if isNull(item) {
			continue
		}
		name := fmt.Sprintf("%s[%d]", field, list.Len())
		d.lines[name] = item.Line
		if descriptor.Message() != nil {
			if err := d.message(name, item, list.AppendMutable().Message()); err != nil {
				return err
			}
			continue
		}
		value, err := d.scalar(name, item, descriptor)
		if err != nil {
			return err
		}
		list.Append(value)
	}
	return nil
}

func (d *decoder) mapping(field string, node *yaml.Node, descriptor protoreflect.FieldDescriptor, into protoreflect.Map) error {
	if node.Kind != yaml.MappingNode {
		return d.faultf(field, "expected names with their sizes, as in {frames: 5MB}")
	}
	pairs, err := d.pairs(field, node)
	if err != nil {
		return err
	}
	for _, p := range pairs {
		name := fmt.Sprintf("%s[%q]", field, p.key)
		d.lines[name] = p.line
		value, err := d.scalar(name, p.value, descriptor)
		if err != nil {
			return err
		}
		into.Set(protoreflect.ValueOfString(p.key).MapKey(), value)
	}
	return nil
}
