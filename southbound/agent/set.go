package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/southbound/openconfig"
)

// sequenceLimit keeps sequence numbers within what a dataplane can order.
const sequenceLimit = 1 << 30

// Set implements gNMI. The request takes effect whole, or is rolled back.
func (s *server) Set(_ context.Context, request *gnmi.SetRequest) (*gnmi.SetResponse, error) {
	if len(request.GetUnionReplace()) > 0 {
		return nil, status.Error(codes.Unimplemented, "union_replace is not served")
	}
	s.programming.Lock()
	defer s.programming.Unlock()
	before, err := s.plane.Rules()
	if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	c := newCandidate(before, request.GetPrefix())
	after, err := c.edit(request)
	if err == nil {
		err = checkRules(before, after)
	}
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if err := s.plane.Program(after); err != nil {
		return nil, status.Error(codes.FailedPrecondition, errors.Join(err, s.plane.Program(before)).Error())
	}
	return &gnmi.SetResponse{Prefix: request.GetPrefix(), Response: c.results, Timestamp: time.Now().UnixNano()}, nil
}

// candidate is the configuration being edited, as the leaves of each rule.
type candidate struct {
	prefix  *gnmi.Path
	rules   map[uint32][]openconfig.Leaf
	results []*gnmi.UpdateResult
}

func newCandidate(rules []openconfig.Rule, prefix *gnmi.Path) *candidate {
	c := &candidate{prefix: prefix, rules: map[uint32][]openconfig.Leaf{}}
	for _, rule := range rules {
		c.rules[rule.Sequence] = rule.Leaves("config")
	}
	return c
}

// edit deletes, replaces and updates, in the order that gNMI lays down.
func (c *candidate) edit(request *gnmi.SetRequest) ([]openconfig.Rule, error) {
	for _, path := range request.GetDelete() {
		if err := c.apply(gnmi.UpdateResult_DELETE, &gnmi.Update{Path: path}); err != nil {
			return nil, err
		}
	}
	for _, update := range request.GetReplace() {
		if err := c.apply(gnmi.UpdateResult_REPLACE, update); err != nil {
			return nil, err
		}
	}
	for _, update := range request.GetUpdate() {
		if err := c.apply(gnmi.UpdateResult_UPDATE, update); err != nil {
			return nil, err
		}
	}
	rules, unused, err := openconfig.ParseRules(slices.Concat(slices.Collect(maps.Values(c.rules))...), "config")
	if err == nil && len(unused) > 0 {
		err = fmt.Errorf("%s cannot be set", unused[0])
	}
	return rules, err
}

func (c *candidate) apply(operation gnmi.UpdateResult_Operation, update *gnmi.Update) error {
	path, policy := openconfig.Join(c.prefix, update.GetPath()), openconfig.Policy()
	if !policy.Covers(path) {
		return fmt.Errorf("%s cannot be set: only %s can", path, policy)
	}
	c.results = append(c.results, &gnmi.UpdateResult{Path: update.GetPath(), Op: operation})
	if operation != gnmi.UpdateResult_UPDATE {
		c.remove(path)
	}
	leaves, err := openconfig.Leaves(c.prefix, update)
	if err != nil {
		return err
	}
	if len(leaves) == 0 && operation == gnmi.UpdateResult_UPDATE {
		return fmt.Errorf("%s is given no value that it could have", path)
	}
	for _, leaf := range leaves {
		sequence, _, inRule := openconfig.SplitRulePath(leaf.Path)
		switch names := leaf.Path[len(policy):].Names(); {
		case inRule:
			c.remove(leaf.Path)
			c.rules[sequence] = append(c.rules[sequence], leaf)
		case names == "policy-id", names == "config/policy-id", names == "config/type" && leaf.Identity() == "PBR_POLICY":
		default:
			return fmt.Errorf("%s cannot be set to %q", leaf.Path, leaf.Text())
		}
	}
	return nil
}

func (c *candidate) remove(subtree openconfig.Path) {
	covered := func(leaf openconfig.Leaf) bool { return subtree.Covers(leaf.Path) }
	if sequence, _, ok := openconfig.SplitRulePath(subtree); ok {
		c.rules[sequence] = slices.DeleteFunc(c.rules[sequence], covered)
		return
	}
	for sequence, leaves := range c.rules {
		c.rules[sequence] = slices.DeleteFunc(leaves, covered)
	}
}

// checkRules checks the rules that are new or changed.
func checkRules(before, after []openconfig.Rule) error {
	unchanged := map[openconfig.Rule]bool{}
	for _, rule := range before {
		unchanged[rule] = true
	}
	for _, rule := range after {
		if unchanged[rule] {
			continue
		}
		if err := checkRule(rule, after); err != nil {
			return fmt.Errorf("rule %d: %w", rule.Sequence, err)
		}
	}
	return nil
}

func checkRule(rule openconfig.Rule, all []openconfig.Rule) error {
	m := rule.Match
	switch is4 := m.Source.Addr().Is4(); {
	case rule.Sequence >= sequenceLimit:
		return fmt.Errorf("sequence-id must be below %d", sequenceLimit)
	case !m.Source.IsValid() || !m.Destination.IsValid():
		return errors.New("it needs a source-address and a destination-address")
	case rule.NextHop.IsValid() == rule.Deliver:
		return errors.New("it needs one action: next-hop or network-instance")
	case m.Destination.Addr().Is4() != is4 || !rule.Deliver && rule.NextHop.Is4() != is4:
		return errors.New("it mixes IP versions")
	}
	for _, other := range all {
		if other.Sequence != rule.Sequence && other.Sequence>>openconfig.SlotBits == rule.Sequence>>openconfig.SlotBits && other.Match.Overlaps(m) {
			return fmt.Errorf("it overlaps rule %d, so their sequence-ids must lie in different blocks of %d", other.Sequence, 1<<openconfig.SlotBits)
		}
	}
	return nil
}
