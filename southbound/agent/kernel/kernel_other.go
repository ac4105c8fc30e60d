//go:build !linux

package kernel

import (
	"errors"
	"log/slog"

	"github.com/loomway/loomway/southbound/agent"
)

// Open fails: only Linux has this dataplane.
func Open(*slog.Logger) (agent.Dataplane, error) {
	return nil, errors.New("the agent can manage only Linux")
}
