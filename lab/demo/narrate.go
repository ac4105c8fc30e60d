package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/te/unit"
)

func (d *demo) printf(format string, args ...any) { fmt.Fprintf(d.out, format, args...) }

// say prints lines under a label.
func (d *demo) say(label string, lines ...string) {
	for _, line := range lines {
		d.printf("   %-9s %s\n", label, line)
		label = ""
	}
}

func (d *demo) introduce(plan *blueprint.Blueprint) {
	kind := "network namespaces, with real packets"
	if d.simulated {
		kind = "simulation, with simulated traffic"
	}
	d.printf("A VR service on %d nodes in %s.\n", len(plan.Nodes), kind)
	d.printf("The controller knows the network only through gNMI and BGP-LS.\n")
	d.printf("Computing is simulated: a task waits for its work divided by its node's speed.\n")
	for _, caveat := range d.lab.Caveats() {
		d.printf("%s\n", caveat)
	}
	d.printf(`
   cameras, phone, crowd ── venue ─── metro-a ── edge-1, portal
                              │     ╱    │
                  edge-2 ── metro-b ─── core ─── cloud, database
`)
}

// tell prints what the controller measured, and what it did about it.
func (d *demo) tell(ctx context.Context, took time.Duration) error {
	topology, err := d.lab.Controller.GetTopology(ctx, &api.GetTopologyRequest{})
	if err != nil {
		return err
	}
	d.say("measured", loads(topology)...)
	list, err := d.lab.Controller.ListEvents(ctx, &api.ListEventsRequest{Filter: d.app.Key().Reference()})
	if err != nil {
		return err
	}
	told := d.seen
	for _, event := range list.Events {
		if event.Sequence <= told {
			continue
		}
		d.seen = event.Sequence
		if d.say(event.Type, strings.Split(event.Message, "; ")...); event.Type == api.EventMoved {
			d.say("because", event.Reason)
		}
	}
	if d.seen == told {
		return errors.New("check failed: the plan changed without an event")
	}
	if told == 0 {
		d.say("because", d.costs()...)
		d.say("paths", d.paths()...)
	}
	d.say("installed", "and read back after "+seconds(took))
	return nil
}

// loads describes the links between routers, each in its busier direction.
func loads(topology *api.GetTopologyResponse) []string {
	isRouter := map[string]bool{}
	for _, node := range topology.Nodes {
		isRouter[node.Name] = !node.Host
	}
	var lines []string
	for _, link := range topology.Links {
		back := topology.Links[slices.IndexFunc(topology.Links, func(l *api.Link) bool { return l.From == link.To && l.To == link.From })]
		busier := link.Available < back.Available || link.Available == back.Available && link.From > link.To
		if isRouter[link.From] && isRouter[link.To] && busier {
			lines = append(lines, fmt.Sprintf("%-18s %4.0f of %3.0f Mbit/s in use", link.From+" → "+link.To, link.Used/1e6, link.Bandwidth/1e6))
		}
	}
	return lines
}

// costs gives the candidates of the first task of each step.
func (d *demo) costs() []string {
	var lines []string
	previous := ""
	for _, task := range d.plan.Placement.Tasks {
		step, _, _ := strings.Cut(task.Name, "/")
		if step == previous {
			continue
		}
		var costs []string
		for _, c := range task.Candidates {
			costs = append(costs, fmt.Sprintf("%s on %s", unit.Duration.Format(c.Cost), c.Node))
		}
		previous, lines = step, append(lines, fmt.Sprintf("%-7s costs %s", step, strings.Join(costs, ", ")))
	}
	return lines
}

func (d *demo) paths() []string {
	var lines []string
	for _, t := range d.plan.Placement.Transfers {
		lines = append(lines, fmt.Sprintf("%-13s port %d  %s", t.Data, t.Port, strings.Join(t.Path, " → ")))
	}
	return lines
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
