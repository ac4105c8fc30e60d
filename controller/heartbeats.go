package controller

import (
	"sync"
	"time"

	"github.com/loomway/loomway/controller/api"
)

// beatsPerTimeout lets a node miss a few heartbeats before it counts as lost.
const beatsPerTimeout = 4

// heartbeats remembers when each registered compute node was last heard from.
type heartbeats struct {
	timeout time.Duration

	mu   sync.Mutex
	last map[string]time.Time
	// deafUntil is when we ourselves were last unable to hear.
	deafUntil time.Time
}

func newHeartbeats(timeout time.Duration) *heartbeats {
	return &heartbeats{timeout: timeout, last: map[string]time.Time{}, deafUntil: time.Now()}
}

func (h *heartbeats) hear(node string, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last[node] = now
}

func (h *heartbeats) forget(node string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.last, node)
}

// excuse restarts the timeout of every node that is not lost already.
func (h *heartbeats) excuse(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.deafUntil = now
}

func (h *heartbeats) isLost(node *api.Object, now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !node.Registered || now.Sub(h.last[node.Key().Name]) <= h.timeout {
		return false
	}
	return node.State == api.StateLost || now.Sub(h.deafUntil) > h.timeout
}
