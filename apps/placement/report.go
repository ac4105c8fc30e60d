package placement

import (
	"context"
	"net/netip"
	"slices"

	"github.com/loomway/loomway/compute/place"
	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
)

// keptCandidates bounds a plan's size, which would grow with tasks times nodes.
const keptCandidates = 16

// finish predicts the draft's times, and writes it as a plan.
func (d *draft) finish(ctx context.Context) (*api.Plan, error) {
	schedule, err := place.Simulate(ctx, d.problem, d.plan)
	if err != nil {
		return nil, err
	}
	matches, err := d.matches()
	if err != nil {
		return nil, err
	}
	placement := &api.Placement{Algorithm: "greedy", Makespan: schedule.Makespan}
	plan := &api.Plan{Placement: placement}
	sources := map[arrival]string{}
	for i, transfer := range d.plan.Transfers {
		data, match := d.problem.DAG.Data[transfer.Data], matches[i]
		route := d.view.Route(match, transfer.Path, 0)
		plan.Routes = append(plan.Routes, route)
		placement.Transfers = append(placement.Transfers, &api.Placement_Transfer{
			Data: data.Name, Size: data.Size, Path: route.Path, Start: schedule.Transfers[i].Start, Finish: schedule.Transfers[i].Finish,
			Source: match.Source.Addr().String(), Destination: match.Destination.Addr().String(), Port: uint32(match.DestinationPort),
		})
		sources[arrival{data.Name, route.Path[len(route.Path)-1]}] = match.Source.Addr().String()
	}
	owed := map[int][]netip.Addr{}
	for _, delivery := range d.problem.DAG.Deliveries {
		owed[delivery.Data] = append(owed[delivery.Data], delivery.Address)
	}
	for i, span := range schedule.Tasks {
		task := d.task(i, sources, owed)
		task.Start, task.Finish = span.Start, span.Finish
		placement.Tasks = append(placement.Tasks, task)
	}
	// The application holds as many slots as it ever uses at once.
	for i, count := range schedule.Busiest {
		if worker := d.problem.Workers[i]; count > 0 {
			plan.Slots = append(plan.Slots, &api.Slots{Node: worker.Node, Type: string(worker.Type), Count: uint32(count)})
		}
	}
	return plan, nil
}

func (d *draft) task(i int, sources map[arrival]string, owed map[int][]netip.Addr) *api.Placement_Task {
	dag, assignment := d.problem.DAG, d.plan.Tasks[i]
	spec, worker := dag.Tasks[i], d.problem.Workers[assignment.Worker]
	task := &api.Placement_Task{Name: spec.Name, Type: string(spec.Type), Node: worker.Node, Address: addressOf(d.view, worker)}
	add := func(list *[]string, address string) {
		if !slices.Contains(*list, address) {
			*list = append(*list, address)
		}
	}
	for _, data := range spec.Reads {
		source, travels := sources[arrival{dag.Data[data].Name, d.view.Graph.Nodes[worker.At].Name}]
		if !travels {
			source = task.Address
		}
		add(&task.Sources, source)
	}
	for _, data := range spec.Writes {
		for _, reader := range dag.Data[data].Readers {
			add(&task.Destinations, addressOf(d.view, d.problem.Workers[d.plan.Tasks[reader].Worker]))
		}
		for _, address := range owed[data] {
			add(&task.Destinations, address.String())
		}
	}
	for rank, c := range assignment.Candidates {
		if rank >= keptCandidates && c.Worker != assignment.Worker {
			task.MoreCandidates++
			continue
		}
		candidate := &api.Placement_Candidate{Node: d.problem.Workers[c.Worker].Node, RuledOut: c.RuledOut}
		if c.RuledOut == "" {
			candidate.In, candidate.Compute, candidate.Out, candidate.Cost = c.In, c.Compute, c.Out, c.Cost
		}
		task.Candidates = append(task.Candidates, candidate)
	}
	return task
}

func addressOf(view *controller.View, worker place.Worker) string {
	return view.Graph.Nodes[worker.At].Addresses[0].String()
}
