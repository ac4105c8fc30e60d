package te

import (
	"math"
	"time"
)

// Path is a run of links, each starting where the one before it ends.
type Path []LinkID

// Available gives the bandwidth that a search may count on along each link.
type Available func(LinkID) float64

// Bottleneck returns the first of the path's narrowest links, and its width.
func (p Path) Bottleneck(available Available) (LinkID, float64) {
	narrowest, width := NoLink, math.Inf(1)
	for _, link := range p {
		if w := available(link); w < width || narrowest == NoLink {
			narrowest, width = link, w
		}
	}
	return narrowest, width
}

// Ends returns the first and last nodes of a path that is not empty.
func (g *Graph) Ends(p Path) (from, to NodeID) {
	return g.Links[p[0]].From, g.Links[p[len(p)-1]].To
}

// Names lists the nodes along the path.
func (g *Graph) Names(p Path) []string {
	if len(p) == 0 {
		return nil
	}
	names := []string{g.Nodes[g.Links[p[0]].From].Name}
	for _, link := range p {
		names = append(names, g.Nodes[g.Links[link].To].Name)
	}
	return names
}

// Delay sums the delays along the path.
func (g *Graph) Delay(p Path) time.Duration {
	var sum time.Duration
	for _, link := range p {
		sum += g.Links[link].Delay
	}
	return sum
}

// Cost is what the objective adds up along the path: a metric, nanoseconds of
// delay or, for Widest, hops.
func (g *Graph) Cost(p Path, objective Objective) float64 {
	var sum float64
	for _, link := range p {
		sum += objective.cost(&g.Links[link]).first
	}
	return sum
}

// Reverse returns the way back over the same links. Each must have a Reverse.
func (g *Graph) Reverse(p Path) Path {
	back := make(Path, len(p))
	for i, link := range p {
		back[len(p)-1-i] = g.Links[link].Reverse
	}
	return back
}
