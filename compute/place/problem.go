// Package place decides where an application's tasks run and how its data
// travels, and predicts how long that takes. Equal problems give equal plans.
package place

import (
	"errors"
	"fmt"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/te"
)

// Problem is an application to place on a network.
type Problem struct {
	DAG       *compute.DAG
	Graph     *te.Graph
	Available te.Available
	// Workers are in the order that breaks ties.
	Workers []Worker
	// R weighs the time of transfers, and W the time of computing.
	R, W float64

	// Keep maps a task to the node that it has. It stays there while that is
	// possible, unless another saves more than the fraction Margin of its cost.
	Keep   map[string]string
	Margin float64
}

// Worker is a pool of slots on the network. Slots counts the free ones.
type Worker struct {
	compute.Pool
	At te.NodeID
	// Unusable, if not empty, is why no task may go there.
	Unusable string
}

// Plan places every task and routes every transfer.
type Plan struct {
	// Tasks is parallel to the DAG's. Earlier tasks are first to get a slot.
	Tasks     []Assignment
	Transfers []Transfer
}

// Assignment is where a task runs, and why.
type Assignment struct {
	Worker int
	// Candidates are the workers of the task's type, the cheapest first and
	// those ruled out last.
	Candidates []Candidate
}

// Candidate is how one worker scored for a task, in seconds.
type Candidate struct {
	Worker           int
	In, Compute, Out float64
	Cost             float64
	// RuledOut, if not empty, is why it has no score.
	RuledOut string
}

// Transfer carries a piece of data from one host to another.
type Transfer struct {
	Data int
	Path te.Path
}

// ends is where the problem's data enters and must arrive.
type ends struct {
	// origins holds, by data, the hosts that have it from the start.
	origins [][]te.NodeID
	// targets is parallel to the DAG's deliveries.
	targets []te.NodeID
}

func (p *Problem) locate() (ends, error) {
	e := ends{origins: make([][]te.NodeID, len(p.DAG.Data))}
	for i, data := range p.DAG.Data {
		var missing error
		for _, address := range data.Addresses {
			if host, err := p.Graph.Locate(te.Only(address)); err != nil {
				missing = err
			} else {
				e.origins[i] = append(e.origins[i], host)
			}
		}
		if missing != nil && len(e.origins[i]) == 0 {
			return ends{}, fmt.Errorf("the source of %s is unknown: %w", data.Name, missing)
		}
	}
	for _, delivery := range p.DAG.Deliveries {
		host, err := p.Graph.Locate(te.Only(delivery.Address))
		if err != nil {
			return ends{}, fmt.Errorf("the destination of %s is unknown: %w", p.DAG.Data[delivery.Data].Name, err)
		}
		e.targets = append(e.targets, host)
	}
	return e, nil
}

var errStalled = errors.New("the plan stalls: some data never reaches a host that needs it")
