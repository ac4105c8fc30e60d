package place

import (
	"math"
	"slices"

	"github.com/loomway/loomway/te"
)

// sharing divides links among running transfers, max-min fairly.
type sharing struct {
	graph     *te.Graph
	available te.Available
	pipes     map[te.LinkID]*pipe
	flows     []*flow
	// stale means that flows have come or gone since rates were last set.
	stale bool
}

type flow struct {
	transfer   int
	pipes      []*pipe
	bits, rate float64
	fixed      bool
}

// pipe is a link's bandwidth, and the state of dividing it.
type pipe struct {
	capacity, spare float64
	flows           []*flow
	unfixed         int
}

func newSharing(graph *te.Graph, available te.Available) *sharing {
	return &sharing{graph: graph, available: available, pipes: map[te.LinkID]*pipe{}}
}

func (s *sharing) start(transfer int, path te.Path, bits float64) {
	f := &flow{transfer: transfer, bits: bits}
	for _, link := range path {
		medium := s.graph.Links[link].Medium
		if s.pipes[medium] == nil {
			s.pipes[medium] = &pipe{capacity: s.available(link)}
		}
		if !math.IsInf(s.pipes[medium].capacity, 1) {
			f.pipes = append(f.pipes, s.pipes[medium])
		}
	}
	if len(f.pipes) == 0 {
		f.bits = 0
	}
	s.flows, s.stale = append(s.flows, f), true
}

// share sets every flow's rate, and returns the time until the first is sent.
func (s *sharing) share() float64 {
	if s.stale {
		s.divide()
		s.stale = false
	}
	first := math.Inf(1)
	for _, f := range s.flows {
		if f.bits == 0 {
			return 0
		}
		first = min(first, f.bits/f.rate)
	}
	return first
}

// divide lets the tightest pipe fix the rate of its flows, then the next.
func (s *sharing) divide() {
	var open []*pipe
	for _, f := range s.flows {
		f.fixed = false
		for _, p := range f.pipes {
			if p.unfixed == 0 {
				p.spare, p.flows, open = p.capacity, p.flows[:0], append(open, p)
			}
			p.flows = append(p.flows, f)
			p.unfixed++
		}
	}
	for len(open) > 0 {
		tightest := open[0]
		for _, p := range open[1:] {
			if p.fairShare() < tightest.fairShare() {
				tightest = p
			}
		}
		rate := tightest.fairShare()
		for _, f := range tightest.flows {
			if f.fixed {
				continue
			}
			f.rate, f.fixed = rate, true
			for _, p := range f.pipes {
				p.spare -= rate
				p.unfixed--
			}
		}
		open = slices.DeleteFunc(open, func(p *pipe) bool { return p.unfixed == 0 })
	}
}

func (p *pipe) fairShare() float64 { return p.spare / float64(p.unfixed) }

// advance runs the flows for a time, and returns the transfers that were sent.
func (s *sharing) advance(seconds float64) (sent []int) {
	s.flows = slices.DeleteFunc(s.flows, func(f *flow) bool {
		if f.bits -= f.rate * seconds; f.bits > f.rate*instant {
			return false
		}
		sent, s.stale = append(sent, f.transfer), true
		return true
	})
	return sent
}
