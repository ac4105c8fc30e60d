package compute

import (
	"fmt"
	"slices"
	"strings"
)

// orderSteps returns the steps' indexes such that each is the first-written
// one whose predecessors come before it. writers maps data to its step.
func orderSteps(steps []Step, writers map[string]int) ([]int, error) {
	predecessors, successors := make([][]int, len(steps)), make([][]int, len(steps))
	waiting := make([]int, len(steps))
	var ready, order []int
	for i, step := range steps {
		for _, name := range slices.Concat(step.Reads, step.ForEach) {
			if writer, ok := writers[name]; ok && writer != Outside {
				predecessors[i], successors[writer] = append(predecessors[i], writer), append(successors[writer], i)
			}
		}
		if waiting[i] = len(predecessors[i]); waiting[i] == 0 {
			ready = append(ready, i)
		}
	}
	for len(ready) > 0 {
		step := ready[0]
		order, ready = append(order, step), ready[1:]
		for _, next := range successors[step] {
			if waiting[next]--; waiting[next] == 0 {
				at, _ := slices.BinarySearch(ready, next)
				ready = slices.Insert(ready, at, next)
			}
		}
	}
	if len(order) < len(steps) {
		return nil, cycleFault(steps, predecessors, waiting)
	}
	return order, nil
}

// cycleFault walks back through steps that still wait until it meets one again.
func cycleFault(steps []Step, predecessors [][]int, waiting []int) error {
	var walk []int
	at := slices.IndexFunc(waiting, func(count int) bool { return count > 0 })
	for !slices.Contains(walk, at) {
		walk = append(walk, at)
		at = predecessors[at][slices.IndexFunc(predecessors[at], func(p int) bool { return waiting[p] > 0 })]
	}
	names := []string{steps[at].Name}
	for _, step := range slices.Backward(walk[slices.Index(walk, at):]) {
		names = append(names, steps[step].Name)
	}
	return faultAt(fmt.Sprintf("tasks[%d].reads", at), "the tasks form a cycle: %s", strings.Join(names, " → "))
}
