package intent

import (
	"cmp"
	"net/netip"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/controller/api"
)

const operationsPerDMIPS = 1e6

// Split returns the application's task graph.
func Split(spec *api.Application) (*compute.DAG, error) {
	var app compute.Application
	for _, input := range spec.Inputs {
		app.Inputs = append(app.Inputs, compute.Source{Name: input.Name, Size: input.GetSize(), Addresses: []netip.Addr{Address(input.Address)}})
	}
	for _, dataset := range spec.Datasets {
		source := compute.Source{Name: dataset.Name, Size: dataset.GetSize()}
		for _, address := range dataset.Addresses {
			source.Addresses = append(source.Addresses, Address(address))
		}
		app.Datasets = append(app.Datasets, source)
	}
	for _, task := range spec.Tasks {
		app.Steps = append(app.Steps, compute.Step{
			Name: task.Name, Type: compute.Type(task.Type), Work: task.Work, ForEach: task.ForEach, Reads: task.Reads, Writes: task.Writes,
		})
	}
	for _, output := range spec.Outputs {
		app.Outputs = append(app.Outputs, compute.Output{Data: output.Data, Address: Address(output.Address)})
	}
	return compute.Split(app)
}

// Weights returns what the application prices transfers and computing at.
func Weights(spec *api.Application) (r, w float64) {
	weights := cmp.Or(spec.Weights, &api.Application_Weights{})
	return *cmp.Or(weights.R, new(1.0)), *cmp.Or(weights.W, new(1.0))
}

// Pools returns the node's slots, by type.
func Pools(spec *api.ComputeNode) []compute.Pool {
	var pools []compute.Pool
	add := func(kind compute.Type, speed float64, slots *uint32) {
		pool := compute.Pool{PoolID: compute.PoolID{Node: spec.Name, Type: kind}, Speed: speed, Slots: 1}
		if slots != nil {
			pool.Slots = int(*slots)
		}
		pools = append(pools, pool)
	}
	if spec.Cpu != nil {
		add(compute.CPU, spec.Cpu.Dmips*operationsPerDMIPS, spec.Cpu.Slots)
	}
	if spec.Gpu != nil {
		add(compute.GPU, spec.Gpu.Flops, spec.Gpu.Slots)
	}
	return pools
}
