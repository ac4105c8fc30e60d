package bgpls

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/osrg/gobgp/v3/pkg/packet/bgp"

	"github.com/loomway/loomway/te/ted"
)

// Speaker advertises link state to every internal peer that connects.
type Speaker struct {
	local Identity

	mu      sync.Mutex
	current *rib
}

// rib maps NLRI to their attributes. It never changes.
type rib struct {
	routes     map[string]string
	superseded chan struct{}
}

// NewSpeaker returns a speaker that has nothing to advertise yet.
func NewSpeaker(local Identity) *Speaker {
	return &Speaker{local: local, current: &rib{superseded: make(chan struct{})}}
}

// Advertise replaces all that is advertised. Router IDs must be addresses.
func (s *Speaker) Advertise(objects []ted.Advertisement) error {
	next := &rib{map[string]string{}, make(chan struct{})}
	for _, object := range objects {
		nlri, attribute, err := encode(s.local.AS, object)
		if err != nil {
			return err
		}
		next.routes[string(nlri)] = string(attribute)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.current.superseded)
	s.current = next
	return nil
}

// Serve takes sessions until ctx ends, and closes the listener.
func (s *Speaker) Serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	var sessions sync.WaitGroup
	defer sessions.Wait()
	defer cancel()
	return accept(ctx, listener, func(conn net.Conn) {
		sessions.Go(func() {
			// How a session ends is for the peer to report, and to mend.
			_ = converse(ctx, conn, s.local, s.local.AS, s.talk, func([]byte) error { return nil })
		})
	})
}

func (s *Speaker) talk(ctx context.Context, to *session) error {
	for sent := (*rib)(nil); ; {
		s.mu.Lock()
		latest := s.current
		s.mu.Unlock()
		for _, message := range s.changes(sent, latest) {
			if err := to.send(message); err != nil {
				return err
			}
		}
		sent = latest
		select {
		case <-ctx.Done():
			return nil
		case <-sent.superseded:
		}
	}
}

// changes brings a peer from sent, which is nil for a new peer, to latest.
func (s *Speaker) changes(sent, latest *rib) []*bgp.BGPMessage {
	var messages []*bgp.BGPMessage
	var had map[string]string
	if sent != nil {
		had = sent.routes
	}
	for _, nlri := range slices.Sorted(maps.Keys(had)) {
		if _, kept := latest.routes[nlri]; !kept {
			messages = append(messages, withdrawal([]byte(nlri)))
		}
	}
	for _, nlri := range slices.Sorted(maps.Keys(latest.routes)) {
		if attribute, known := had[nlri]; !known || attribute != latest.routes[nlri] {
			messages = append(messages, advertisement(s.local.RouterID, []byte(nlri), []byte(latest.routes[nlri])))
		}
	}
	if sent == nil {
		messages = append(messages, withdrawal(nil))
	}
	return messages
}
