package ledger

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/te"
)

var gpus = compute.PoolID{Node: "edge", Type: compute.GPU}

// line has the links "0" and "1" of 1000 each, and "2" on the medium of "1".
func line(load float64) *te.Graph {
	links := []te.Link{{From: 0, To: 1}, {From: 1, To: 2, Medium: 1}, {From: 1, To: 3, Medium: 1}}
	for i := range links {
		l := &links[i]
		l.Key, l.Capacity, l.CapacityFrom, l.Load, l.MeasuredAt = fmt.Sprint(i), 1000, "declared", load, time.Unix(1, 0)
	}
	return te.NewGraph(make([]te.Node, 4), links, nil)
}

func flow(port int, reserved float64, links ...string) Flow {
	all := netip.MustParsePrefix("10.0.0.0/8")
	return Flow{te.Match{Source: all, Destination: all, DestinationPort: uint16(port)}, links, reserved}
}

func TestOurTrafficIsNotCongestion(t *testing.T) {
	const uncounted = -1
	for name, c := range map[string]struct{ load, reserved, sent, received, forOwner, forOthers float64 }{
		"its own load is no obstacle":            {800, 0, 800, uncounted, 1000, 200},
		"foreign load is":                        {800, 0, 100, uncounted, 300, 200},
		"a used reservation counts once":         {300, 300, 300, uncounted, 1000, 700},
		"an idle reservation still counts":       {200, 300, 0, uncounted, 800, 500},
		"use beyond the reservation counts":      {600, 300, 600, uncounted, 1000, 400},
		"without a counter, the reservation":     {500, 300, uncounted, uncounted, 800, 500},
		"without a counter, at most the load":    {100, 300, uncounted, uncounted, 1000, 700},
		"on a full link, what got through":       {1000, 0, 900, 400, 400, 0},
		"the receiver's counter, if it is alone": {800, 0, uncounted, 800, 1000, 200},
		"chatter is not load":                    {4, 0, 0, 0, 1000, 1000},
	} {
		g, f := line(c.load), flow(1, c.reserved, "0")
		for node, rate := range []float64{c.sent, c.received} {
			if rate != uncounted {
				g.Nodes[node].Steered = map[te.Match]float64{f.Match: rate}
			}
		}
		l := New(g, nil)
		l.Restore("owner", Booking{Flows: []Flow{f}})
		testkit.Equal(t, name, []float64{l.Available("owner")(0), l.Available("other")(0)}, []float64{c.forOwner, c.forOthers})
	}
}

func TestMovedFlowTakesItsLoadAlong(t *testing.T) {
	g, f := line(0), flow(1, 0, "0")
	g.Links[0].Load, g.Nodes[0].Steered = 700, map[te.Match]float64{f.Match: 700}
	l := New(g, nil)
	l.Restore("owner", Booking{Flows: []Flow{f}})
	testkit.Must(t, l.Book("owner", Booking{Flows: []Flow{flow(1, 0, "1")}}))
	testkit.Equal(t, "left for others", []float64{l.Available("other")(0), l.Available("other")(1)}, []float64{1000, 300})
}

func TestEqualMatchIsNotBookedTwice(t *testing.T) {
	l := New(line(0), nil)
	testkit.Must(t, l.Book("first", Booking{Flows: []Flow{flow(1, 0, "0")}}))
	testkit.Says(t, l.Book("second", Booking{Flows: []Flow{flow(1, 0, "1")}}), "first already steers")
}

func TestBooksExactlyWhatFits(t *testing.T) {
	testkit.Property(t, 500, func(t *rapid.T) {
		// The model: what each owner has of the two media, and of the slots.
		l, model := New(line(0), []compute.Pool{{PoolID: gpus, Slots: 4}}), [3][3]float64{}
		for range 20 {
			owner, slots := rapid.IntRange(0, 2).Draw(t, "owner"), rapid.IntRange(0, 3).Draw(t, "slots")
			booking, next := Booking{Slots: map[compute.PoolID]int{gpus: slots}}, model
			next[owner] = [3]float64{2: float64(slots)}
			for i, link := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 3).Draw(t, "links") {
				reserved := 100 * float64(rapid.IntRange(0, 6).Draw(t, "reserved"))
				booking.Flows = append(booking.Flows, flow(10*owner+i+1, reserved, fmt.Sprint(link)))
				next[owner][min(link, 1)] += reserved
			}
			sum := func(m [3][3]float64, i int) float64 { return m[0][i] + m[1][i] + m[2][i] }
			fits := sum(next, 0) <= 1000 && sum(next, 1) <= 1000 && sum(next, 2) <= 4
			if err := l.Book(fmt.Sprint(owner), booking); (err == nil) != fits {
				t.Fatalf("Book says %v for %v", err, next)
			} else if fits {
				model = next
			}
			first, _ := l.Usage(0)
			shared, _ := l.Usage(2)
			if first != sum(model, 0) || shared != sum(model, 1) || l.FreeSlots("", gpus) != 4-int(sum(model, 2)) {
				t.Fatalf("the ledger has %v, %v and %d free slots for %v", first, shared, l.FreeSlots("", gpus), model)
			}
		}
	})
}
