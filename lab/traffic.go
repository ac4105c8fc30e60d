package lab

import (
	"context"
	"errors"
)

func (l *Lab) ends(from, to string) (source, destination int, err error) {
	source, err = l.options.Plan.Find(from)
	destination, other := l.options.Plan.Find(to)
	return source, destination, errors.Join(err, other)
}

// Send carries so many bytes by TCP to a port on another node, and returns once
// all have arrived.
func (l *Lab) Send(ctx context.Context, from, to string, port uint16, size int64) error {
	source, destination, err := l.ends(from, to)
	if err != nil {
		return err
	}
	return l.fabric.Send(ctx, source, destination, port, size)
}

// Flood sends UDP to a port on another node at a rate in bit/s, until ctx ends.
func (l *Lab) Flood(ctx context.Context, from, to string, port uint16, rate float64) error {
	source, destination, err := l.ends(from, to)
	if err != nil {
		return err
	}
	return l.fabric.Flood(ctx, source, destination, port, rate)
}

// Sent returns the octets that one node has sent to its neighbour, by the
// interfaces' own counters.
func (l *Lab) Sent(from, to string) (uint64, error) {
	ports, err := l.options.Plan.Between(from, to)
	var total uint64
	for _, port := range ports {
		_, sent := l.fabric.Port(port)
		total += sent
	}
	return total, err
}
