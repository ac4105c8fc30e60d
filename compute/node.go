// Package compute holds compute nodes and the task graphs that run on them.
// Sizes are in bytes, work in operations, and speed in operations a second.
package compute

// Type is a kind of compute.
type Type string

// The kinds of compute.
const (
	CPU Type = "cpu"
	GPU Type = "gpu"
)

// PoolID names the slots of one type on one node.
type PoolID struct {
	Node string
	Type Type
}

// Pool is a node's slots of one type. Each runs one task at a time, at Speed.
type Pool struct {
	PoolID
	Speed float64
	Slots int
}
