package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/southbound/openconfig"
)

// branch is a part of the tree that one call on the dataplane gives.
type branch struct {
	roots []openconfig.Path
	read  func(*server) ([]openconfig.Leaf, error)
}

// branches has the two kinds of counter side by side, to be read at one instant.
var branches = func() []branch {
	port, rule := openconfig.Interface("*"), openconfig.Rules()
	return []branch{
		{[]openconfig.Path{port.To("state"), port.To("ethernet"), port.To("subinterfaces")}, (*server).portLeaves},
		{[]openconfig.Path{rule.To("state/matched-octets"), rule.To("state/matched-pkts")}, (*server).counterLeaves},
		{[]openconfig.Path{
			rule.To("config"), rule.To("state/sequence-id"), rule.To("ipv4"), rule.To("ipv6"), rule.To("transport"), rule.To("action"),
		}, (*server).ruleLeaves},
	}
}()

func (b branch) serves(pattern openconfig.Path) bool {
	return slices.ContainsFunc(b.roots, pattern.Meets)
}

// parsePattern refuses a path that could never select anything.
func parsePattern(prefix, path *gnmi.Path) (openconfig.Path, error) {
	pattern := openconfig.Join(prefix, path)
	if !slices.ContainsFunc(branches, func(b branch) bool { return b.serves(pattern) }) {
		return nil, status.Errorf(codes.Unimplemented, "%s is not served: there are only /interfaces and %s", pattern, openconfig.Policy())
	}
	return pattern, nil
}

func checkEncoding(encoding gnmi.Encoding) error {
	if !slices.Contains(encodings, encoding) {
		return status.Errorf(codes.Unimplemented, "the encoding %s is not served: use one of %v", encoding, encodings)
	}
	return nil
}

// read returns the leaves that the patterns select.
func (s *server) read(patterns []openconfig.Path) ([]openconfig.Leaf, error) {
	var selected []openconfig.Leaf
	for _, b := range branches {
		if !slices.ContainsFunc(patterns, b.serves) {
			continue
		}
		leaves, err := b.read(s)
		if err != nil {
			return nil, status.Error(codes.Internal, err.Error())
		}
		for _, leaf := range leaves {
			if slices.ContainsFunc(patterns, func(p openconfig.Path) bool { return p.Covers(leaf.Path) }) {
				selected = append(selected, leaf)
			}
		}
	}
	return selected, nil
}

func (s *server) portLeaves() ([]openconfig.Leaf, error) {
	ports, err := s.plane.Ports()
	var leaves []openconfig.Leaf
	add := func(path openconfig.Path, value any) {
		leaves = append(leaves, openconfig.Leaf{Path: path, Value: value})
	}
	for _, port := range ports {
		root, state := openconfig.Interface(port.Name), "DOWN"
		if port.Up {
			state = "UP"
		}
		add(root.To("state/name"), port.Name)
		add(root.To("state/ifindex"), port.Index)
		add(root.To("state/oper-status"), state)
		add(root.To("ethernet/state/port-speed"), "openconfig-if-ethernet:"+openconfig.FormatSpeed(port.Speed))
		add(root.To("state/counters/in-octets"), port.In.Octets)
		add(root.To("state/counters/in-pkts"), port.In.Packets)
		add(root.To("state/counters/out-octets"), port.Out.Octets)
		add(root.To("state/counters/out-pkts"), port.Out.Packets)
		for _, prefix := range port.Addresses {
			address := root.Address("0", prefix.Addr())
			add(address.To("state/ip"), prefix.Addr().String())
			add(address.To("state/prefix-length"), uint32(prefix.Bits()))
		}
	}
	return leaves, err
}

func (s *server) counterLeaves() ([]openconfig.Leaf, error) {
	counters, err := s.plane.Counters()
	var leaves []openconfig.Leaf
	for _, sequence := range slices.Sorted(maps.Keys(counters)) {
		root := openconfig.RulePath(sequence)
		leaves = append(leaves,
			openconfig.Leaf{Path: root.To("state/matched-octets"), Value: counters[sequence].Octets},
			openconfig.Leaf{Path: root.To("state/matched-pkts"), Value: counters[sequence].Packets})
	}
	return leaves, err
}

func (s *server) ruleLeaves() ([]openconfig.Leaf, error) {
	s.programming.Lock()
	rules, err := s.plane.Rules()
	s.programming.Unlock()
	var leaves []openconfig.Leaf
	for _, rule := range rules {
		leaves = append(append(leaves, rule.Leaves("config")...), rule.Leaves("state")...)
	}
	return leaves, err
}

// Get implements gNMI. It answers with one update for each leaf.
func (s *server) Get(_ context.Context, request *gnmi.GetRequest) (*gnmi.GetResponse, error) {
	if err := checkEncoding(request.GetEncoding()); err != nil {
		return nil, err
	}
	response := &gnmi.GetResponse{}
	for _, path := range request.GetPath() {
		pattern, err := parsePattern(request.GetPrefix(), path)
		if err != nil {
			return nil, err
		}
		notification := newNotification(request.GetPrefix())
		leaves, err := s.read([]openconfig.Path{pattern})
		if err != nil {
			return nil, err
		}
		leaves = slices.DeleteFunc(leaves, func(leaf openconfig.Leaf) bool {
			isConfig := slices.Contains(leaf.Path, openconfig.Elem{Name: "config"})
			return request.GetType() != gnmi.GetRequest_ALL && isConfig != (request.GetType() == gnmi.GetRequest_CONFIG)
		})
		if len(leaves) == 0 {
			return nil, status.Errorf(codes.NotFound, "there is nothing at %s", pattern)
		}
		// What all the paths begin with is said once, since there may be thousands.
		shared := len(leaves[0].Path) - 1
		for _, leaf := range leaves {
			for !slices.Equal(leaves[0].Path[:shared], leaf.Path[:min(shared, len(leaf.Path)-1)]) {
				shared--
			}
		}
		notification.Prefix = leaves[0].Path[:shared].Proto()
		notification.Prefix.Target = request.GetPrefix().GetTarget()
		for _, leaf := range leaves {
			leaf.Path = leaf.Path[shared:]
			notification.Update = append(notification.Update, leaf.Update(request.GetEncoding()))
		}
		response.Notification = append(response.Notification, notification)
	}
	return response, nil
}

// newNotification echoes the request's target, as gNMI requires.
func newNotification(prefix *gnmi.Path) *gnmi.Notification {
	notification := &gnmi.Notification{Timestamp: time.Now().UnixNano()}
	if prefix.GetTarget() != "" {
		notification.Prefix = &gnmi.Path{Target: prefix.GetTarget()}
	}
	return notification
}
