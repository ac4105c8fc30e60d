package place

import (
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/te"
)

func address(host int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(host)}) }

func at(hosts ...int) (addresses []netip.Addr) {
	for _, host := range hosts {
		addresses = append(addresses, address(host))
	}
	return addresses
}

// star has hosts a, b, c... numbered from 1, on links of so many bytes a second
// and half a second's delay.
func star(t *testing.T, app compute.Application, rates ...float64) *Problem {
	nodes, links := []te.Node{{Name: "hub"}}, []te.Link{}
	for i, rate := range rates {
		host := te.NodeID(i + 1)
		nodes = append(nodes, te.Node{Name: string(rune('a' + i)), Host: true, Addresses: at(i + 1)})
		for _, ends := range [][2]te.NodeID{{host, 0}, {0, host}} {
			links = append(links, te.Link{From: ends[0], To: ends[1], Medium: te.LinkID(len(links)), State: te.LinkUp, Capacity: 8 * rate, Delay: time.Second / 2})
		}
	}
	dag, err := compute.Split(app)
	testkit.Must(t, err)
	return &Problem{DAG: dag, Graph: te.NewGraph(nodes, links, nil), R: 1, W: 1, Available: func(id te.LinkID) float64 { return links[id].Capacity }}
}

func (p *Problem) addWorker(host te.NodeID, speed float64) {
	pool := compute.Pool{PoolID: compute.PoolID{Node: p.Graph.Nodes[host].Name, Type: compute.CPU}, Speed: speed, Slots: 1}
	p.Workers = append(p.Workers, Worker{Pool: pool, At: host})
}

func oneTask(t *testing.T) *Problem {
	p := star(t, compute.Application{
		Inputs:  []compute.Source{{Name: "in", Size: 100, Addresses: at(1)}},
		Steps:   []compute.Step{{Name: "task", Type: compute.CPU, Reads: []string{"in"}, Writes: map[string]float64{"out": 20}}},
		Outputs: []compute.Output{{Data: "out", Address: address(1)}},
	}, 100, 50, 10)
	p.addWorker(2, 5)
	p.addWorker(3, 100)
	return p
}

func TestGreedyWeighsThreeTerms(t *testing.T) {
	p := oneTask(t)
	plan, err := Greedy(t.Context(), p)
	testkit.Must(t, err)
	testkit.Equal(t, "candidates", plan.Tasks[0].Candidates, []Candidate{
		{Worker: 1, In: 10, Compute: 1, Out: 2, Cost: 13},
		{Worker: 0, In: 2, Compute: 20, Out: 0.4, Cost: 22.4},
	})
	for name, c := range map[string]struct {
		change func(*Problem)
		want   int
	}{
		"a higher r":                 {func(p *Problem) { p.R = 2 }, 0},
		"a lower w":                  {func(p *Problem) { p.W = 0.5 }, 0},
		"a tie":                      {func(p *Problem) { p.R, p.W = 0, 0 }, 0},
		"no free slot":               {func(p *Problem) { p.Workers[1].Slots = 0 }, 0},
		"a saving within the margin": {func(p *Problem) { p.Keep, p.Margin = map[string]string{"task": "b"}, 0.5 }, 0},
		"a saving beyond the margin": {func(p *Problem) { p.Keep, p.Margin = map[string]string{"task": "b"}, 0.4 }, 1},
		"a kept node that is cut off": {func(p *Problem) {
			p.Keep, p.Margin, p.Graph.Links[2].State = map[string]string{"task": "b"}, 1, te.LinkDown
		}, 1},
	} {
		p := oneTask(t)
		c.change(p)
		plan, err := Greedy(t.Context(), p)
		testkit.Must(t, err)
		testkit.Equal(t, name, plan.Tasks[0].Worker, c.want)
	}
}

func TestGreedySaysWhatIsMissing(t *testing.T) {
	for want, change := range map[string]func(*Problem){
		"needs a cpu node, and there is none":      func(p *Problem) { p.Workers = nil },
		"b has no path with bandwidth from a":      func(p *Problem) { p.Graph.Links[0].State = te.LinkDown },
		"the source of in is unknown: no host has": func(p *Problem) { p.DAG.Data[0].Addresses = at(9) },
	} {
		p := oneTask(t)
		change(p)
		_, err := Greedy(t.Context(), p)
		testkit.Says(t, err, want)
	}
}

func TestDatasetComesFromTheWidestReplicaOnce(t *testing.T) {
	read := []string{"set"}
	p := star(t, compute.Application{
		Datasets: []compute.Source{{Name: "set", Size: 100, Addresses: at(9, 1, 2)}},
		Steps:    []compute.Step{{Name: "p", Type: compute.CPU, Reads: read}, {Name: "q", Type: compute.CPU, Reads: read}},
	}, 10, 50, 100)
	p.addWorker(3, 1)
	plan, err := Greedy(t.Context(), p)
	testkit.Must(t, err)
	testkit.Equal(t, "transfers", len(plan.Transfers), 1)
	testkit.Equal(t, "path", p.Graph.Names(plan.Transfers[0].Path), []string{"b", "hub", "c"})
}

func TestSimulateSharesLinksAndQueuesForSlots(t *testing.T) {
	// Into c at 10 B/s: slow is held to 2 by its own link, which leaves 8 for
	// fast. Both then wait a second on the way, and share one slot.
	p := star(t, compute.Application{
		Inputs: []compute.Source{{Name: "slow", Size: 10, Addresses: at(1)}, {Name: "fast", Size: 16, Addresses: at(2)}},
		Steps: []compute.Step{
			{Name: "p", Type: compute.CPU, Reads: []string{"slow"}, Work: new(1.0)},
			{Name: "q", Type: compute.CPU, Reads: []string{"fast"}, Work: new(4.0)},
		},
	}, 2, 100, 10)
	p.addWorker(3, 1)
	plan, err := Greedy(t.Context(), p)
	testkit.Must(t, err)
	schedule, err := Simulate(t.Context(), p, plan)
	testkit.Must(t, err)
	testkit.Equal(t, "schedule", *schedule, Schedule{Makespan: 8, Transfers: []Span{{0, 6}, {0, 3}}, Tasks: []Span{{7, 8}, {3, 7}}, Busiest: []int{1}})

	p.Available = func(te.LinkID) float64 { return math.Inf(1) }
	schedule, err = Simulate(t.Context(), p, plan)
	testkit.Must(t, err)
	testkit.Equal(t, "tasks that are ready together", schedule.Tasks, []Span{{1, 2}, {2, 6}})
}
