package openconfig

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/loomway/loomway/te"
)

const (
	instance = "default"
	policyID = "loomway"

	// SlotBits is how many low bits of a sequence number only tell rules apart.
	// The bits above them are its band. Rules of one band must not overlap, so a
	// device need only keep the bands in order.
	SlotBits = 16
)

var (
	policy   = Path{}.Entry("network-instances/network-instance", instance).Entry("policy-forwarding/policies/policy", policyID)
	allRules = policy.Entry("rules/rule", "*")
	// eitherIP lets one case serve a leaf of both IP versions.
	eitherIP = strings.NewReplacer("ipv4/", "ip/", "ipv6/", "ip/")
)

// Policy is the path of the one forwarding policy that Loomway owns.
func Policy() Path { return slices.Clone(policy) }

// Rules is the pattern for all of the policy's rules.
func Rules() Path { return slices.Clone(allRules) }

// RulePath is the path of one rule.
func RulePath(sequence uint32) Path {
	return policy.Entry("rules/rule", strconv.FormatUint(uint64(sequence), 10))
}

// Rule forwards matching packets. The lowest sequence number wins.
type Rule struct {
	Sequence uint32
	Match    te.Match
	// The action is NextHop or, with Deliver, the device's own routes. A rule
	// that is read back with neither has lost its route.
	NextHop netip.Addr
	Deliver bool
}

// Leaves returns the rule's leaves, in the container "config" or "state".
func (r Rule) Leaves(container string) []Leaf {
	var leaves []Leaf
	root := RulePath(r.Sequence)
	add := func(present bool, parent, name string, value any) {
		if present {
			leaves = append(leaves, Leaf{root.To(parent + container + "/" + name), value})
		}
	}
	m, ip := r.Match, "ipv6/"
	if m.Source.Addr().Is4() {
		ip = "ipv4/"
	}
	add(true, "", "sequence-id", r.Sequence)
	add(true, ip, "source-address", m.Source.String())
	add(true, ip, "destination-address", m.Destination.String())
	add(m.Protocol != 0, ip, "protocol", uint32(m.Protocol))
	add(m.HasDSCP, ip, "dscp", uint32(m.DSCP))
	add(m.SourcePort != 0, "transport/", "source-port", uint32(m.SourcePort))
	add(m.DestinationPort != 0, "transport/", "destination-port", uint32(m.DestinationPort))
	add(r.NextHop.IsValid(), "action/", "next-hop", r.NextHop.String())
	add(r.Deliver, "action/", "network-instance", instance)
	return leaves
}

// module qualifies the top members of a JSON value (RFC 7951, section 4).
const module = "openconfig-network-instance:"

// Replacement is the update that replaces the whole rule.
func (r Rule) Replacement() *gnmi.Update {
	root := RulePath(r.Sequence)
	tree := map[string]any{module + "sequence-id": r.Sequence}
	for _, leaf := range r.Leaves("config") {
		names := strings.Split(module+leaf.Path[len(root):].Names(), "/")
		at := tree
		for _, name := range names[:len(names)-1] {
			child, ok := at[name].(map[string]any)
			if !ok {
				child = map[string]any{}
				at[name] = child
			}
			at = child
		}
		at[names[len(names)-1]] = leaf.Value
	}
	return &gnmi.Update{Path: root.Proto(), Val: jsonValue(tree, gnmi.Encoding_JSON_IETF)}
}

// PolicyUpdate is the update that makes the policy exist.
func PolicyUpdate() *gnmi.Update {
	config := map[string]any{module + "policy-id": policyID, module + "type": "PBR_POLICY"}
	return &gnmi.Update{Path: Policy().To("config").Proto(), Val: jsonValue(config, gnmi.Encoding_JSON_IETF)}
}

// SplitRulePath returns the sequence number in a path within a rule, and the
// names below it.
func SplitRulePath(path Path) (sequence uint32, names string, ok bool) {
	if !allRules.Covers(path) {
		return 0, "", false
	}
	n, err := strconv.ParseUint(path[len(allRules)-1].Key, 10, 32)
	return uint32(n), path[len(allRules):].Names(), err == nil
}

// ParseRules builds rules, in sequence, from the leaves in the container
// "config" or "state". It also returns the paths of the leaves that it had no
// use for.
func ParseRules(leaves []Leaf, container string) (rules []Rule, unused []Path, err error) {
	bySequence := map[uint32]*Rule{}
	for _, leaf := range leaves {
		sequence, names, ok := SplitRulePath(leaf.Path)
		parent, name, inside := strings.Cut(names, container+"/")
		if ok && names == "sequence-id" {
			continue
		}
		if ok && inside {
			bySequence[sequence] = cmp.Or(bySequence[sequence], &Rule{Sequence: sequence})
			if ok, err = bySequence[sequence].set(parent+name, leaf); err != nil {
				return nil, nil, err
			}
		}
		if !ok || !inside {
			unused = append(unused, leaf.Path)
		}
	}
	for _, sequence := range slices.Sorted(maps.Keys(bySequence)) {
		rules = append(rules, *bySequence[sequence])
	}
	return rules, unused, nil
}

func (r *Rule) set(name string, leaf Leaf) (known bool, err error) {
	var n uint64
	switch eitherIP.Replace(name) {
	case "sequence-id":
	case "ip/source-address":
		r.Match.Source, err = te.ParsePrefix(leaf.Text())
	case "ip/destination-address":
		r.Match.Destination, err = te.ParsePrefix(leaf.Text())
	case "ip/protocol":
		r.Match.Protocol, err = te.ParseProtocol(strings.TrimPrefix(leaf.Identity(), "IP_"))
	case "ip/dscp":
		n, err = leaf.Uint(6)
		r.Match.DSCP, r.Match.HasDSCP = uint8(n), true
	case "transport/source-port":
		r.Match.SourcePort, err = port(leaf)
	case "transport/destination-port":
		r.Match.DestinationPort, err = port(leaf)
	case "action/next-hop":
		r.NextHop, err = netip.ParseAddr(leaf.Text())
	case "action/network-instance":
		if r.Deliver = true; leaf.Text() != instance {
			err = fmt.Errorf("there is no network instance %q", leaf.Text())
		}
	default:
		return false, nil
	}
	if err != nil {
		err = fmt.Errorf("rule %d: %s: %w", r.Sequence, name, err)
	}
	return true, err
}

func port(leaf Leaf) (uint16, error) {
	if leaf.Identity() == "ANY" {
		return 0, nil
	}
	n, err := leaf.Uint(16)
	return uint16(n), err
}
