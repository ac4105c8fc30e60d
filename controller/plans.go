package controller

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/ledger"
	"github.com/loomway/loomway/te"
)

func flowMessage(m te.Match) *api.Flow {
	flow := &api.Flow{
		Source: m.Source.String(), Destination: m.Destination.String(), Protocol: m.Protocol.String(),
		SourcePort: uint32(m.SourcePort), DestinationPort: uint32(m.DestinationPort),
	}
	if m.HasDSCP {
		flow.Dscp = new(uint32(m.DSCP))
	}
	return flow
}

// MatchOf returns what a route of one of the controller's plans steers.
func MatchOf(route *api.Route) te.Match {
	flow := route.Flow
	source, _ := netip.ParsePrefix(flow.Source)
	destination, _ := netip.ParsePrefix(flow.Destination)
	protocol, _ := te.ParseProtocol(flow.Protocol)
	return te.Match{
		Source: source, Destination: destination, Protocol: protocol,
		SourcePort: uint16(flow.SourcePort), DestinationPort: uint16(flow.DestinationPort),
		DSCP: uint8(flow.GetDscp()), HasDSCP: flow.Dscp != nil,
	}
}

func hopMessages(hops []te.Hop) []*api.Route_Hop {
	var messages []*api.Route_Hop
	for _, hop := range hops {
		message := &api.Route_Hop{Device: hop.Device}
		if hop.NextHop.IsValid() {
			message.NextHop = hop.NextHop.String()
		}
		messages = append(messages, message)
	}
	return messages
}

func steeringOf(route *api.Route) te.Steering {
	steering := te.Steering{Match: MatchOf(route)}
	for _, hop := range route.Hops {
		next, _ := netip.ParseAddr(hop.NextHop)
		steering.Hops = append(steering.Hops, te.Hop{Device: hop.Device, NextHop: next})
	}
	return steering
}

func bookingOf(plan *api.Plan) ledger.Booking {
	booking := ledger.Booking{Slots: map[compute.PoolID]int{}}
	for _, route := range plan.Routes {
		booking.Flows = append(booking.Flows, ledger.Flow{Match: MatchOf(route), Links: route.Links, Reserved: route.Reserved})
	}
	for _, slots := range plan.Slots {
		booking.Slots[compute.PoolID{Node: slots.Node, Type: compute.Type(slots.Type)}] = int(slots.Count)
	}
	return booking
}

func linksOf(plans ...*api.Plan) []string {
	var keys []string
	for _, plan := range plans {
		for _, route := range plan.GetRoutes() {
			keys = append(keys, route.Links...)
		}
	}
	return keys
}

// sameEffect reports whether two plans differ only in their figures.
func sameEffect(a, b *api.Plan) bool {
	return slices.EqualFunc(a.Routes, b.Routes, func(a, b *api.Route) bool {
		return slices.Equal(a.Links, b.Links) && a.Obstacle == b.Obstacle && sameSteering(steeringOf(a), steeringOf(b))
	}) && slices.EqualFunc(a.Slots, b.Slots, sameSlots) && slices.EqualFunc(a.Placement.GetTasks(), b.Placement.GetTasks(), func(a, b *api.Placement_Task) bool {
		return a.Node == b.Node && a.Address == b.Address
	})
}

func sameSlots(a, b *api.Slots) bool { return proto.Equal(a, b) }

func sameSteering(a, b te.Steering) bool { return a.Match == b.Match && slices.Equal(a.Hops, b.Hops) }

// differences says in a line what next does otherwise than old, which may be
// nil. It is empty when no task and no path differs.
func differences(old, next *api.Plan) string {
	if next.Placement == nil {
		if len(old.GetRoutes()) > 0 && slices.Equal(old.Routes[0].Links, next.Routes[0].Links) {
			return ""
		}
		return "now " + strings.Join(next.Routes[0].Path, " → ")
	}
	var changes []string
	nodes := map[string]string{}
	for _, task := range old.GetPlacement().GetTasks() {
		nodes[task.Name] = task.Node
	}
	for _, task := range next.Placement.Tasks {
		if was, ok := nodes[task.Name]; !ok {
			changes = append(changes, task.Name+" on "+task.Node)
		} else if was != task.Node {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", task.Name, was, task.Node))
		}
	}
	links := map[[2]string][]string{}
	for i, transfer := range old.GetPlacement().GetTransfers() {
		links[[2]string{transfer.Data, transfer.Destination}] = old.Routes[i].Links
	}
	for i, transfer := range next.Placement.Transfers {
		if was, ok := links[[2]string{transfer.Data, transfer.Destination}]; ok && !slices.Equal(was, next.Routes[i].Links) {
			changes = append(changes, transfer.Data+" now "+strings.Join(transfer.Path, " → "))
		}
	}
	const shown = 8
	if len(changes) > shown {
		changes = append(changes[:shown], fmt.Sprintf("and %d more", len(changes)-shown))
	}
	return strings.Join(changes, "; ")
}
