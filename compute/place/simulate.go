package place

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/te"
)

// instant is the span, in seconds, within which events count as simultaneous.
const instant = 1e-9

// Schedule is when a plan's parts happen, in seconds from its start.
type Schedule struct {
	Makespan float64
	// Tasks and Transfers are parallel to the plan's.
	Tasks, Transfers []Span
	// Busiest holds, by worker, the most slots in use at once.
	Busiest []int
}

// Span is a start and a finish.
type Span struct{ Start, Finish float64 }

// holding is a piece of data on a host.
type holding struct {
	data int
	host te.NodeID
}

// Simulate predicts a plan. A task starts once its data and a slot are there.
// A transfer starts once its data is at its first node, shares each link
// max-min fairly, and arrives the path's delay after its last byte was sent.
func Simulate(ctx context.Context, p *Problem, plan *Plan) (*Schedule, error) {
	ends, err := p.locate()
	if err != nil {
		return nil, err
	}
	s := newSimulation(p, plan, ends)
	for data, hosts := range ends.origins {
		for _, host := range hosts {
			s.arrive(holding{data, host})
		}
	}
	for s.unfinished > 0 || len(s.owed) > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s.fillSlots()
		step := s.links.share()
		if len(s.events) > 0 {
			step = min(step, s.events[0].at-s.now)
		}
		if math.IsInf(step, 1) {
			return nil, errStalled
		}
		s.advance(step)
	}
	s.Makespan = s.now
	return &s.Schedule, nil
}

type simulation struct {
	Schedule
	problem *Problem
	plan    *Plan
	links   *sharing

	now    float64
	events []event

	held       map[holding]bool
	owed       map[holding]bool
	readers    map[holding][]int
	departures map[holding][]int
	// missing counts, by task, the reads that have not arrived.
	missing []int
	// ready and busy are by worker: its waiting tasks in order, its slots in use.
	ready      [][]int
	busy       []int
	unfinished int
}

type event struct {
	at     float64
	action func()
}

func newSimulation(p *Problem, plan *Plan, ends ends) *simulation {
	s := &simulation{
		Schedule: Schedule{
			Tasks: make([]Span, len(plan.Tasks)), Transfers: make([]Span, len(plan.Transfers)), Busiest: make([]int, len(p.Workers)),
		},
		problem: p, plan: plan, links: newSharing(p.Graph, p.Available),
		held: map[holding]bool{}, owed: map[holding]bool{}, readers: map[holding][]int{}, departures: map[holding][]int{},
		missing: make([]int, len(plan.Tasks)), ready: make([][]int, len(p.Workers)), busy: make([]int, len(p.Workers)),
		unfinished: len(plan.Tasks),
	}
	for i, task := range p.DAG.Tasks {
		for _, data := range task.Reads {
			at := holding{data, p.Workers[plan.Tasks[i].Worker].At}
			s.readers[at] = append(s.readers[at], i)
		}
		if s.missing[i] = len(task.Reads); s.missing[i] == 0 {
			s.enqueue(i)
		}
	}
	for i, transfer := range plan.Transfers {
		from, _ := p.Graph.Ends(transfer.Path)
		s.departures[holding{transfer.Data, from}] = append(s.departures[holding{transfer.Data, from}], i)
	}
	for i, delivery := range p.DAG.Deliveries {
		s.owed[holding{delivery.Data, ends.targets[i]}] = true
	}
	return s
}

func (s *simulation) after(wait float64, action func()) {
	// Never comparing equal puts an event behind those already set for its time.
	at, _ := slices.BinarySearchFunc(s.events, s.now+wait, func(e event, t float64) int { return cmp.Or(cmp.Compare(e.at, t), -1) })
	s.events = slices.Insert(s.events, at, event{s.now + wait, action})
}

func (s *simulation) advance(step float64) {
	s.now += step
	for _, i := range s.links.advance(step) {
		transfer := s.plan.Transfers[i]
		s.after(s.problem.Graph.Delay(transfer.Path).Seconds(), func() {
			_, to := s.problem.Graph.Ends(transfer.Path)
			s.Transfers[i].Finish = s.now
			s.arrive(holding{transfer.Data, to})
		})
	}
	for len(s.events) > 0 && s.events[0].at <= s.now+instant {
		next := s.events[0]
		s.events = s.events[1:]
		next.action()
	}
}

func (s *simulation) arrive(at holding) {
	if s.held[at] {
		return
	}
	s.held[at] = true
	delete(s.owed, at)
	for _, task := range s.readers[at] {
		if s.missing[task]--; s.missing[task] == 0 {
			s.enqueue(task)
		}
	}
	for _, i := range s.departures[at] {
		s.Transfers[i].Start = s.now
		s.links.start(i, s.plan.Transfers[i].Path, s.problem.DAG.Data[at.data].Size*8)
	}
}

func (s *simulation) enqueue(task int) {
	queue := &s.ready[s.plan.Tasks[task].Worker]
	at, _ := slices.BinarySearch(*queue, task)
	*queue = slices.Insert(*queue, at, task)
}

func (s *simulation) fillSlots() {
	for w := range s.ready {
		for len(s.ready[w]) > 0 && s.busy[w] < s.problem.Workers[w].Slots {
			i := s.ready[w][0]
			s.ready[w] = s.ready[w][1:]
			s.run(i, &s.problem.DAG.Tasks[i], w)
		}
	}
}

func (s *simulation) run(i int, task *compute.Task, w int) {
	s.busy[w]++
	s.Busiest[w] = max(s.Busiest[w], s.busy[w])
	s.Tasks[i].Start = s.now
	s.after(task.Work/s.problem.Workers[w].Speed, func() {
		s.Tasks[i].Finish = s.now
		s.busy[w]--
		s.unfinished--
		for _, data := range task.Writes {
			s.arrive(holding{data, s.problem.Workers[w].At})
		}
	})
}
