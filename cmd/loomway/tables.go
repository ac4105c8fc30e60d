package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/unit"
)

var objectTitles = map[string][]string{
	api.KindNetwork:     {"NODES", "LINKS"},
	api.KindComputeNode: {"CPU", "GPU", "ORIGIN", "HELD"},
	api.KindApplication: {"TASKS", "NODES", "MAKESPAN"},
	api.KindPath:        {"OBJECTIVE", "RESERVED", "ROUTE"},
}

// objectCells go under the objectTitles of the object's kind.
func objectCells(object *api.Object) []string {
	cells := make([]string, len(objectTitles[object.Key().Kind]))
	switch spec := object.Document.Spec().(type) {
	case *api.Network:
		cells[0], cells[1] = strconv.Itoa(len(spec.Nodes)), strconv.Itoa(len(spec.Links))
	case *api.ComputeNode:
		for _, pool := range intent.Pools(spec) {
			switch pool.Type {
			case compute.CPU:
				cells[0] = fmt.Sprintf("%d × %s", pool.Slots, unit.DMIPS.Format(spec.Cpu.Dmips))
			case compute.GPU:
				cells[1] = fmt.Sprintf("%d × %s", pool.Slots, unit.FLOPS.Format(spec.Gpu.Flops))
			}
		}
		if cells[2] = "declared"; object.Registered {
			cells[2] = "registered"
		}
		for _, slots := range object.Held {
			cells[3] = strings.TrimPrefix(fmt.Sprintf("%s, %d %s", cells[3], slots.Count, slots.Type), ", ")
		}
	case *api.Application:
		if placement := object.Plan.GetPlacement(); placement != nil {
			var nodes []string
			for _, slots := range object.Plan.Slots {
				nodes = append(nodes, slots.Node)
			}
			cells = []string{strconv.Itoa(len(placement.Tasks)), strings.Join(slices.Compact(nodes), ","), unit.Duration.Format(placement.Makespan)}
		}
	case *api.Path:
		if cells[0] = cmp.Or(spec.Objective, string(te.Widest)); object.Plan != nil {
			cells[1], cells[2] = bandwidthOrNone(object.Plan.Routes[0].Reserved), arrows(object.Plan.Routes[0].Path)
		}
	}
	return cells
}

func bandwidthOrNone(value float64) string {
	if value == 0 {
		return ""
	}
	return unit.Bandwidth.Format(value)
}

func eventCells(event *api.Event) []string {
	object := ""
	if event.Object != nil {
		object = event.Object.Key().String()
	}
	return []string{event.Time.AsTime().Local().Format(time.DateTime), object, event.Type, event.Message, event.Reason}
}

func topologyListing(topology *api.GetTopologyResponse, kind string) (l listing) {
	add := func(message api.Spec, cells ...string) {
		l.entries = append(l.entries, entry{message.GetName(), item{}.with(message), cells})
	}
	switch kind {
	case kindLink:
		l.titles = []string{"FROM", "TO", "INTERFACE", "STATE", "BANDWIDTH", "USED", "STEERED", "RESERVED", "AVAILABLE", "DELAY", "AGE"}
		for _, link := range topology.GetLinks() {
			add(link, linkCells(link)...)
		}
	case kindNode:
		l.titles = []string{"NAME", "ROLE", "ADDRESSES", "GNMI"}
		for _, node := range topology.GetNodes() {
			role, device := "router", node.Device
			if node.Host {
				role = "host"
			} else if node.Overloaded {
				role += " (overloaded)"
			}
			if node.Silent {
				device += " (silent)"
			}
			add(node, node.Name, role, strings.Join(node.Addresses, ","), device)
		}
	case kindSource:
		l.titles = []string{"NAME", "PROTOCOL", "STATE", "PROBLEM"}
		for _, source := range topology.GetSources() {
			state := "synchronising"
			if source.Synced {
				state = "synchronised"
			} else if source.Problem != "" {
				state = "down"
			}
			add(source, source.Name, source.Protocol, state, source.Problem)
		}
	}
	return l
}

func linkCells(link *api.Link) []string {
	bandwidth, available, used, age := "unknown", "unknown", cmp.Or(bandwidthOrNone(link.Used), "unknown"), ""
	if link.BandwidthFrom != "" {
		bandwidth, available = unit.Bandwidth.Format(link.Bandwidth), unit.Bandwidth.Format(link.Available)
	}
	if link.Age != nil {
		used, age = unit.Bandwidth.Format(link.Used), fmt.Sprintf("%.1fs", link.GetAge())
	}
	if link.Stale {
		age = strings.TrimSpace(age + " (stale)")
	}
	return []string{
		link.From, link.To, link.Interface, link.State, bandwidth, used, bandwidthOrNone(link.Steered),
		bandwidthOrNone(link.Reserved), available, unit.Duration.Format(link.Delay), age,
	}
}
