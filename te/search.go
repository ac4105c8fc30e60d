package te

import (
	"fmt"
	"math"
	"slices"

	"github.com/loomway/loomway/te/unit"
)

// Objective says which of the paths that fit is best.
type Objective string

// The objectives. The three shortest ones break ties by hops.
const (
	// Widest has the most available bandwidth; ties go by hops, then delay.
	Widest    Objective = "widest"
	LeastIGP  Objective = "igp"
	LeastTE   Objective = "te"
	LeastTime Objective = "delay"
)

func (o Objective) cost(link *Link) cost {
	switch o {
	case LeastIGP:
		return cost{float64(link.Metric), 1}
	case LeastTE:
		return cost{float64(link.TEMetric), 1}
	case LeastTime:
		return cost{float64(link.Delay), 1}
	default:
		return cost{1, float64(link.Delay)}
	}
}

// Query asks for a path.
type Query struct {
	From, To  NodeID
	Objective Objective
	// Bandwidth must be available on every link.
	Bandwidth float64
	// Available rules a link out altogether by a negative answer.
	Available Available
}

// Unreachable is the width of the way to a node that no path leads to.
const Unreachable = -1.0

// Find returns the best path, or an error that names what stands in the way.
// Equal graphs and queries give equal paths.
func (g *Graph) Find(q Query) (Path, error) {
	least := q.Bandwidth
	if q.Objective == Widest {
		least = max(least, g.WidthsFrom(q.From, q.Available)[q.To])
	}
	if path, ok := g.shortest(q, least); ok {
		return path, nil
	}
	return nil, g.refusal(q)
}

func (g *Graph) refusal(q Query) error {
	from, to := g.Nodes[q.From].Name, g.Nodes[q.To].Name
	q.Objective = Widest
	path, ok := g.shortest(q, max(0, g.WidthsFrom(q.From, q.Available)[q.To]))
	if !ok {
		return fmt.Errorf("no path from %s to %s", from, to)
	}
	link, width := path.Bottleneck(q.Available)
	why := "which has " + unit.Bandwidth.Format(width) + " available"
	if g.Links[link].Stale {
		why = "whose load is unknown"
	} else if g.Links[link].CapacityFrom == "" {
		why = "whose capacity is unknown"
	}
	return fmt.Errorf("no path from %s to %s has %s: the widest is limited by %s, %s",
		from, to, unit.Bandwidth.Format(q.Bandwidth), g.LinkName(link), why)
}

func (g *Graph) shortest(q Query, least float64) (Path, bool) {
	via := g.tree(q.From, q.To, q.Objective, func(link LinkID) bool { return q.Available(link) >= least })
	var path Path
	for at := q.To; at != q.From; at = g.Links[via[at]].From {
		if via[at] == NoLink {
			return nil, false
		}
		path = append(path, via[at])
	}
	slices.Reverse(path)
	return path, true
}

// ShortestTree returns, for each node, the last link of its lowest-metric path
// from root, or NoLink.
func (g *Graph) ShortestTree(root NodeID) []LinkID {
	return g.tree(root, -1, LeastIGP, func(LinkID) bool { return true })
}

// tree is Dijkstra's search over the links that fit. It ends early at stop.
func (g *Graph) tree(root, stop NodeID, objective Objective, fits func(LinkID) bool) []LinkID {
	via := slices.Repeat([]LinkID{NoLink}, len(g.Nodes))
	best := slices.Repeat([]cost{{first: math.Inf(1)}}, len(g.Nodes))
	best[root] = cost{}
	for frontier := (queue{{node: root}}); len(frontier) > 0; {
		at := frontier.pop()
		if at.node == stop {
			break
		}
		if at.cost != best[at.node] || at.node != root && !g.Nodes[at.node].Forwards() {
			continue
		}
		for _, id := range g.out[at.node] {
			link := &g.Links[id]
			if next := at.cost.plus(objective.cost(link)); link.State == LinkUp && next.less(best[link.To]) && fits(id) {
				best[link.To], via[link.To] = next, id
				frontier.push(entry{next, link.To})
			}
		}
	}
	return via
}

// WidthsFrom returns the bottleneck of the widest path from a node to each
// node: infinite to itself, and Unreachable where there is no path.
func (g *Graph) WidthsFrom(from NodeID, available Available) []float64 {
	return g.widths(from, available, g.out, func(link *Link) NodeID { return link.To })
}

// WidthsTo is WidthsFrom for the paths that lead to a node.
func (g *Graph) WidthsTo(to NodeID, available Available) []float64 {
	return g.widths(to, available, g.in, func(link *Link) NodeID { return link.From })
}

func (g *Graph) widths(root NodeID, available Available, adjacent [][]LinkID, farEnd func(*Link) NodeID) []float64 {
	widths := slices.Repeat([]float64{Unreachable}, len(g.Nodes))
	widths[root] = math.Inf(1)
	// The queue yields the least first, so widths stand in it negated.
	for frontier := (queue{{cost{first: math.Inf(-1)}, root}}); len(frontier) > 0; {
		at := frontier.pop()
		if -at.cost.first != widths[at.node] || at.node != root && !g.Nodes[at.node].Forwards() {
			continue
		}
		for _, id := range adjacent[at.node] {
			link := &g.Links[id]
			next := farEnd(link)
			if link.State != LinkUp || widths[next] >= widths[at.node] {
				continue
			}
			if width := min(widths[at.node], available(id)); width >= 0 && width > widths[next] {
				widths[next] = width
				frontier.push(entry{cost{first: -width}, next})
			}
		}
	}
	return widths
}
