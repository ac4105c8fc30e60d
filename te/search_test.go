package te

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loomway/loomway/lab/testkit"
)

func capacityOf(g *Graph) Available { return func(id LinkID) float64 { return g.Links[id].Capacity } }

func drawGraph(t *rapid.T) *Graph {
	nodes := make([]Node, rapid.IntRange(2, 6).Draw(t, "nodes"))
	for i := range nodes {
		nodes[i] = Node{Name: fmt.Sprint("n", i), Host: rapid.IntRange(0, 5).Draw(t, "host") == 0}
	}
	small, end := rapid.IntRange(0, 3), rapid.IntRange(0, len(nodes)-1)
	links := make([]Link, rapid.IntRange(4, 18).Draw(t, "links"))
	for i := range links {
		links[i] = Link{
			From: NodeID(end.Draw(t, "from")), To: NodeID(end.Draw(t, "to")), Capacity: float64(small.Draw(t, "capacity")),
			Metric: uint32(small.Draw(t, "metric")), TEMetric: uint32(small.Draw(t, "te")), Delay: time.Duration(small.Draw(t, "delay")),
			State: rapid.SampledFrom([]LinkState{LinkUp, LinkUp, LinkUp, LinkUp, LinkDown}).Draw(t, "state"),
		}
	}
	return NewGraph(nodes, links, nil)
}

// allPaths lists every simple path over links that are up, through routers only.
func allPaths(g *Graph, visited []NodeID, to NodeID) (paths []Path) {
	at := visited[len(visited)-1]
	if at == to {
		return []Path{{}}
	}
	if len(visited) > 1 && g.Nodes[at].Host {
		return nil
	}
	for id, link := range g.Links {
		if link.From == at && link.State == LinkUp && !slices.Contains(visited, link.To) {
			for _, rest := range allPaths(g, append(slices.Clip(visited), link.To), to) {
				paths = append(paths, append(Path{LinkID(id)}, rest...))
			}
		}
	}
	return paths
}

// rank is less for the better path.
func rank(g *Graph, path Path, objective Objective) []float64 {
	width, hops := math.Inf(1), float64(len(path))
	sums := map[Objective]float64{}
	for _, id := range path {
		link := g.Links[id]
		width = min(width, link.Capacity)
		sums[LeastIGP] += float64(link.Metric)
		sums[LeastTE] += float64(link.TEMetric)
		sums[LeastTime] += float64(link.Delay)
	}
	if objective == Widest {
		return []float64{-width, hops, sums[LeastTime]}
	}
	return []float64{sums[objective], hops}
}

func TestFindAgreesWithBruteForce(t *testing.T) {
	testkit.Property(t, 3000, func(t *rapid.T) {
		g := drawGraph(t)
		q := Query{
			From: 0, To: 1, Available: capacityOf(g), Bandwidth: float64(rapid.IntRange(0, 2).Draw(t, "bandwidth")),
			Objective: rapid.SampledFrom([]Objective{Widest, LeastIGP, LeastTE, LeastTime}).Draw(t, "objective"),
		}
		fitting := slices.DeleteFunc(allPaths(g, []NodeID{q.From}, q.To), func(p Path) bool { return -rank(g, p, Widest)[0] < q.Bandwidth })
		found, err := g.Find(q)
		if (err != nil) != (len(fitting) == 0) {
			t.Fatalf("Find says %v, and %d paths fit", err, len(fitting))
		}
		if err == nil && !slices.ContainsFunc(fitting, func(p Path) bool { return slices.Equal(p, found) }) {
			t.Fatalf("%v is no path that fits", found)
		}
		for _, other := range fitting {
			if slices.Compare(rank(g, other, q.Objective), rank(g, found, q.Objective)) < 0 {
				t.Fatalf("%v beats %v", other, found)
			}
		}
	})
}

func TestWidthsAgreeWithBruteForce(t *testing.T) {
	testkit.Property(t, 1000, func(t *rapid.T) {
		g, want := drawGraph(t), Unreachable
		for _, path := range allPaths(g, []NodeID{0}, 1) {
			want = max(want, -rank(g, path, Widest)[0])
		}
		if from, to := g.WidthsFrom(0, capacityOf(g))[1], g.WidthsTo(1, capacityOf(g))[0]; from != want || to != want {
			t.Fatalf("widths are %v and %v, want %v", from, to, want)
		}
	})
}

func TestRefusalNamesTheBottleneck(t *testing.T) {
	g := NewGraph([]Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}, []Link{
		{From: 0, To: 1, Capacity: 1e9, CapacityFrom: "declared", State: LinkUp},
		{From: 1, To: 2, Capacity: 4e7, CapacityFrom: "declared", State: LinkUp},
	}, nil)
	_, err := g.Find(Query{From: 0, To: 2, Objective: LeastIGP, Bandwidth: 1e8, Available: capacityOf(g)})
	testkit.Says(t, err, "limited by b → c, which has 40Mbps available")
}
