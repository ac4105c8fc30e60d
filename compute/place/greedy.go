package place

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/te"
)

// Greedy is the reference method. It takes the tasks in order and gives each
// the worker with the least R*in + W*compute + R*out, where in is the slowest
// of its reads and out the slowest of its writes toward the outputs that depend
// on them, each over the widest path. Data then goes straight to its readers.
//
// The error says what is missing when no placement is possible.
func Greedy(ctx context.Context, p *Problem) (*Plan, error) {
	ends, err := p.locate()
	if err != nil {
		return nil, err
	}
	g := &greedy{Problem: p, ends: ends, from: map[te.NodeID][]float64{}, to: map[te.NodeID][]float64{}}
	g.findDestinations()
	plan := &Plan{}
	for i := range p.DAG.Tasks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		task := &p.DAG.Tasks[i]
		assignment, err := g.assign(task)
		if err != nil {
			return nil, err
		}
		plan.Tasks = append(plan.Tasks, assignment)
		for _, data := range task.Writes {
			g.origins[data] = []te.NodeID{p.Workers[assignment.Worker].At}
		}
	}
	if plan.Transfers, err = g.route(plan.Tasks); err != nil {
		return nil, err
	}
	return plan, nil
}

type greedy struct {
	*Problem
	ends
	// destinations holds, by data, the hosts of the outputs that depend on it.
	destinations [][]te.NodeID
	// from and to cache the widths of the widest paths from and to a host.
	from, to map[te.NodeID][]float64
}

func (g *greedy) findDestinations() {
	g.destinations = make([][]te.NodeID, len(g.DAG.Data))
	add := func(data int, hosts ...te.NodeID) {
		g.destinations[data] = slices.Compact(slices.Sorted(slices.Values(append(g.destinations[data], hosts...))))
	}
	for i, delivery := range g.DAG.Deliveries {
		add(delivery.Data, g.targets[i])
	}
	for _, task := range slices.Backward(g.DAG.Tasks) {
		for _, read := range task.Reads {
			for _, written := range task.Writes {
				add(read, g.destinations[written]...)
			}
		}
	}
}

func (g *greedy) assign(task *compute.Task) (Assignment, error) {
	var candidates []Candidate
	for i, worker := range g.Workers {
		if worker.Type == task.Type {
			candidates = append(candidates, g.score(task, i))
		}
	}
	if len(candidates) == 0 {
		return Assignment{}, fmt.Errorf("task %s needs a %s node, and there is none", task.Name, task.Type)
	}
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return cmp.Compare(a.Cost, b.Cost) })
	best := candidates[0]
	if best.RuledOut != "" {
		return Assignment{}, fmt.Errorf("no %s node can take task %s: %s", task.Type, task.Name, g.obstacles(candidates))
	}
	if node, placed := g.Keep[task.Name]; placed {
		for _, c := range candidates {
			if g.Workers[c.Worker].Node == node && c.RuledOut == "" && best.Cost >= c.Cost*(1-g.Margin) {
				return Assignment{c.Worker, candidates}, nil
			}
		}
	}
	return Assignment{best.Worker, candidates}, nil
}

func (g *greedy) obstacles(candidates []Candidate) string {
	const named = 3
	text := ""
	for i, c := range candidates {
		if i == named {
			return fmt.Sprintf("%s; and %d more", text, len(candidates)-named)
		}
		if i > 0 {
			text += "; "
		}
		text += g.Workers[c.Worker].Node + " " + c.RuledOut
	}
	return text
}

func (g *greedy) score(task *compute.Task, index int) Candidate {
	worker := &g.Workers[index]
	ruledOut := func(why string) Candidate { return Candidate{Worker: index, Cost: math.Inf(1), RuledOut: why} }
	if worker.Unusable != "" {
		return ruledOut(worker.Unusable)
	}
	if worker.Slots <= 0 {
		return ruledOut("has no free slot")
	}
	c := Candidate{Worker: index, Compute: task.Work / worker.Speed}
	for _, data := range task.Reads {
		_, width := g.bestOrigin(data, worker.At)
		if width <= 0 {
			return ruledOut("has no path with bandwidth from " + g.Graph.Nodes[g.origins[data][0]].Name)
		}
		c.In = max(c.In, g.seconds(data, width))
	}
	for _, data := range task.Writes {
		for _, host := range g.destinations[data] {
			if g.to[host] == nil {
				g.to[host] = g.Graph.WidthsTo(host, g.Available)
			}
			width := g.to[host][worker.At]
			if width <= 0 {
				return ruledOut("has no path with bandwidth to " + g.Graph.Nodes[host].Name)
			}
			c.Out = max(c.Out, g.seconds(data, width))
		}
	}
	// The conversions forbid fused multiply-adds, which would break ties differently by processor.
	c.Cost = float64(g.R*c.In) + float64(g.W*c.Compute) + float64(g.R*c.Out)
	return c
}

func (g *greedy) seconds(data int, width float64) float64 { return g.DAG.Data[data].Size / (width / 8) }

// bestOrigin returns the holder of the data with the widest path to a host.
func (g *greedy) bestOrigin(data int, to te.NodeID) (te.NodeID, float64) {
	best, widest := g.origins[data][0], te.Unreachable
	for _, origin := range g.origins[data] {
		if origin == to {
			return origin, math.Inf(1)
		}
		if g.from[origin] == nil {
			g.from[origin] = g.Graph.WidthsFrom(origin, g.Available)
		}
		if width := g.from[origin][to]; width > widest {
			best, widest = origin, width
		}
	}
	return best, widest
}

// route sends each piece of data once to each host that reads it or is owed it.
func (g *greedy) route(tasks []Assignment) ([]Transfer, error) {
	var needs []holding
	for i, task := range g.DAG.Tasks {
		for _, data := range task.Reads {
			needs = append(needs, holding{data, g.Workers[tasks[i].Worker].At})
		}
	}
	for i, delivery := range g.DAG.Deliveries {
		needs = append(needs, holding{delivery.Data, g.targets[i]})
	}
	var transfers []Transfer
	met, paths := map[holding]bool{}, map[[2]te.NodeID]te.Path{}
	for _, need := range needs {
		origin, width := g.bestOrigin(need.data, need.host)
		if met[need] || origin == need.host {
			continue
		}
		met[need] = true
		pair := [2]te.NodeID{origin, need.host}
		if paths[pair] == nil {
			path, err := g.Graph.Find(te.Query{
				From: origin, To: need.host, Objective: te.Widest, Available: g.Available,
			})
			if width <= 0 || err != nil {
				return nil, fmt.Errorf("%s has no path with bandwidth from %s to %s",
					g.DAG.Data[need.data].Name, g.Graph.Nodes[origin].Name, g.Graph.Nodes[need.host].Name)
			}
			paths[pair] = path
		}
		transfers = append(transfers, Transfer{need.data, paths[pair]})
	}
	return transfers, nil
}
