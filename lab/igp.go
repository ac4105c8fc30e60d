package lab

import (
	"context"
	"errors"

	"github.com/loomway/loomway/lab/blueprint"
)

// converge does an IGP's work: it advertises the links that are up, and routes
// over them.
func (l *Lab) converge() error {
	l.routing.Lock()
	defer l.routing.Unlock()
	plan := l.options.Plan
	up := make([]bool, len(plan.Ports))
	for port := range up {
		up[port], _ = l.fabric.Port(port)
	}
	return errors.Join(l.speaker.Advertise(plan.LinkState(up)), l.fabric.Route(plan.Routes(up)))
}

func (l *Lab) followLinks(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.fabric.Changed():
			// A link that falls during the run fails it, and brings on the next.
			if err := l.converge(); err != nil {
				l.options.Log.Warn("could not route", "error", err)
			}
		}
	}
}

// SetLink cuts or restores the links between two nodes. The controller learns of
// it as it would in any network.
func (l *Lab) SetLink(a, b string, up bool) error {
	ports, err := l.options.Plan.Between(a, b)
	if err != nil {
		return UsageError{err}
	}
	for _, port := range ports {
		if err := errors.Join(l.fabric.SetPort(port, up), l.fabric.SetPort(blueprint.Peer(port), up)); err != nil {
			return err
		}
	}
	return l.converge()
}
