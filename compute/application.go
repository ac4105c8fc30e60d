package compute

import (
	"fmt"
	"net/netip"
)

// Application is a computation as its user describes it.
type Application struct {
	Inputs, Datasets []Source
	Steps            []Step
	Outputs          []Output
}

// Source is data that comes from outside. It is whole at each of its addresses.
type Source struct {
	Name      string
	Size      float64
	Addresses []netip.Addr
}

// Step is one stage of processing: a task or, with ForEach, one per source.
type Step struct {
	Name string
	Type Type
	// Work is per task. Nil is one operation for each byte read.
	Work    *float64
	ForEach []string
	Reads   []string
	Writes  map[string]float64
}

// Output asks for data to be delivered.
type Output struct {
	Data    string
	Address netip.Addr
}

// FieldError is a fault in an Application.
type FieldError struct {
	// Field locates it in the user's document, as in "tasks[2].reads[0]".
	Field string
	Cause string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Cause }

func faultAt(field, format string, args ...any) error {
	return &FieldError{field, fmt.Sprintf(format, args...)}
}

// DAG is an Application split into tasks. Its parts name each other by index.
type DAG struct {
	// Tasks are in dependency order, and otherwise as written.
	Tasks      []Task
	Data       []Data
	Deliveries []Delivery
}

// Task is work for one slot.
type Task struct {
	Name          string
	Type          Type
	Work          float64
	Reads, Writes []int
}

// Outside is the Writer of data that no task writes.
const Outside = -1

// Data is a piece of data that travels whole.
type Data struct {
	Name    string
	Size    float64
	Writer  int
	Readers []int
	// Addresses hold it from the start, if Writer is Outside.
	Addresses []netip.Addr
}

// Delivery is a piece of data owed to an address.
type Delivery struct {
	Data    int
	Address netip.Addr
}
