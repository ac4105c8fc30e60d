package openconfig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"
)

// Leaf is a value at a path. To be sent, it is a string, a uint32 or a uint64.
type Leaf struct {
	Path  Path
	Value any
}

// Text is the value however it was encoded.
func (l Leaf) Text() string { return fmt.Sprint(l.Value) }

// Identity is the value without its module, in capitals.
func (l Leaf) Identity() string { return strings.ToUpper(unqualified(l.Text())) }

// Uint reads a number of at most so many bits, be it sent as one or as text.
func (l Leaf) Uint(bits int) (uint64, error) {
	n, err := strconv.ParseUint(l.Text(), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("%q is no %d-bit number", l.Text(), bits)
	}
	return n, nil
}

// Update converts the leaf for the wire.
func (l Leaf) Update(encoding gnmi.Encoding) *gnmi.Update {
	return &gnmi.Update{Path: l.Path.Proto(), Val: l.encode(encoding)}
}

func (l Leaf) encode(encoding gnmi.Encoding) *gnmi.TypedValue {
	if _, wide := l.Value.(uint64); wide && encoding == gnmi.Encoding_JSON_IETF {
		return jsonValue(l.Text(), encoding) // RFC 7951, section 6.1.
	}
	if encoding != gnmi.Encoding_PROTO {
		return jsonValue(l.Value, encoding)
	}
	switch n := l.Value.(type) {
	case uint32:
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_UintVal{UintVal: uint64(n)}}
	case uint64:
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_UintVal{UintVal: n}}
	}
	return &gnmi.TypedValue{Value: &gnmi.TypedValue_StringVal{StringVal: l.Text()}}
}

func jsonValue(value any, encoding gnmi.Encoding) *gnmi.TypedValue {
	data, _ := json.Marshal(value) // Strings, numbers and maps of them cannot fail.
	if encoding == gnmi.Encoding_JSON {
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonVal{JsonVal: data}}
	}
	return &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: data}}
}

// Leaves returns the leaves in an update, which may hold one or a whole JSON
// tree. Values of kinds that no leaf of ours has are left out.
func Leaves(prefix *gnmi.Path, update *gnmi.Update) ([]Leaf, error) {
	path := Join(prefix, update.GetPath())
	var data []byte
	switch v := update.GetVal().GetValue().(type) {
	case *gnmi.TypedValue_StringVal:
		return []Leaf{{path, v.StringVal}}, nil
	case *gnmi.TypedValue_UintVal:
		return []Leaf{{path, v.UintVal}}, nil
	case *gnmi.TypedValue_IntVal:
		return []Leaf{{path, v.IntVal}}, nil
	case *gnmi.TypedValue_BoolVal:
		return []Leaf{{path, v.BoolVal}}, nil
	case *gnmi.TypedValue_JsonVal:
		data = v.JsonVal
	case *gnmi.TypedValue_JsonIetfVal:
		data = v.JsonIetfVal
	default:
		return nil, nil
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // A float64 would round counters above 2^53.
	if err := decoder.Decode(&tree); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return flatten(nil, path, tree), nil
}

func flatten(leaves []Leaf, path Path, tree any) []Leaf {
	switch node := tree.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			leaves = flatten(leaves, append(slices.Clip(path), Elem{Name: unqualified(name)}), node[name])
		}
	case []any:
		if len(path) == 0 {
			break
		}
		for _, item := range node {
			entry := slices.Clone(path)
			list := &entry[len(entry)-1]
			members, _ := item.(map[string]any)
			for name, value := range members {
				if unqualified(name) == listKeys[list.Name] {
					list.Key = fmt.Sprint(value)
				}
			}
			leaves = flatten(leaves, entry, item)
		}
	case nil:
	default:
		leaves = append(leaves, Leaf{path, node})
	}
	return leaves
}
