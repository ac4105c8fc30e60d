package bgpls

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/loomway/loomway/te/ted"
)

// quietTime stands in for the end-of-RIB of a peer that sends none.
const quietTime = 3 * time.Second

// Peer is a neighbour to learn from.
type Peer struct {
	Address netip.AddrPort
	AS      uint32
	// Passive peers connect to us, and are never dialled.
	Passive bool
}

// Name is how the peer is shown.
func (p Peer) Name() string {
	if p.Passive {
		return p.Address.Addr().String()
	}
	return p.Address.String()
}

// Collector keeps a session with each peer, and writes what they say to the database.
type Collector struct {
	local    Identity
	listener net.Listener
	log      *slog.Logger
	peers    []*neighbour
}

type neighbour struct {
	Peer
	sink    ted.Peer
	inbound chan net.Conn
	faults  rate.Sometimes
}

// NewCollector makes the peers known to the database. The listener may be nil.
func NewCollector(db *ted.DB, local Identity, peers []Peer, listener net.Listener, log *slog.Logger) *Collector {
	c := &Collector{local: local, listener: listener, log: log}
	for _, peer := range peers {
		c.peers = append(c.peers, &neighbour{
			Peer: peer, sink: db.AddPeer(peer.Name(), "BGP-LS"), inbound: make(chan net.Conn), faults: rate.Sometimes{Interval: time.Minute},
		})
	}
	return c
}

// Run collects until ctx ends, reconnecting as often as it must.
func (c *Collector) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, n := range c.peers {
		group.Go(func() error { c.maintain(ctx, n); return nil })
	}
	if c.listener != nil {
		group.Go(func() error { return accept(ctx, c.listener, func(conn net.Conn) { c.admit(ctx, conn) }) })
	}
	return group.Wait()
}

// admit gives a connection to the peer at its address, a passive one first.
func (c *Collector) admit(ctx context.Context, conn net.Conn) {
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	var to *neighbour
	for _, n := range c.peers {
		if n.Address.Addr() == remote.Addr().Unmap() && (to == nil || n.Passive) {
			to = n
		}
	}
	if to == nil {
		c.log.Warn("refused a BGP connection from an address that is no configured peer", "address", remote.Addr())
		_ = conn.Close()
		return
	}
	select {
	case to.inbound <- conn:
	case <-ctx.Done():
		_ = conn.Close()
	}
}

func (c *Collector) maintain(ctx context.Context, n *neighbour) {
	retry := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 2 * time.Second}
	if n.Passive {
		n.sink.Lost(errors.New("it has not connected yet"))
	}
	var conn net.Conn
	for logged := ""; ctx.Err() == nil; {
		var err error
		if conn == nil {
			conn, err = n.connect(ctx, retry.NextBackOff())
		}
		if err == nil {
			began := time.Now()
			if conn, err = c.collect(ctx, n, conn); time.Since(began) > quietTime {
				retry.Reset()
				logged = ""
			}
		}
		n.sink.Lost(err)
		if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			c.log.Warn("no BGP-LS session", "peer", n.Name(), "error", err)
		}
	}
	if conn != nil {
		_ = conn.Close()
	}
}

// connect waits for the peer to call or, after the pause, calls it.
func (n *neighbour) connect(ctx context.Context, pause time.Duration) (net.Conn, error) {
	var due <-chan time.Time
	if !n.Passive {
		due = time.After(pause)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case conn := <-n.inbound:
		return conn, nil
	case <-due:
		return (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", n.Address.String())
	}
}

// collect runs one session. It returns why that ended, and the connection that
// ended it, if one did.
func (c *Collector) collect(ctx context.Context, n *neighbour, conn net.Conn) (next net.Conn, cause error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	table := &table{neighbour: n, log: c.log}
	go func() { ended <- converse(ctx, conn, c.local, n.AS, table.awaitQuiet, table.hear) }()
	for {
		select {
		case err := <-ended:
			return nil, err
		case other := <-n.inbound:
			// A passive peer calls again only if it has lost the session. Any
			// other may be calling just as we did, and the first session wins.
			if !n.Passive {
				_ = other.Close()
				continue
			}
			cancel()
			return other, fmt.Errorf("the peer connected anew: %w", <-ended)
		}
	}
}

// table follows one session's updates until it is synchronised, and after.
type table struct {
	*neighbour
	log *slog.Logger

	mu     sync.Mutex
	heard  time.Time
	synced bool
}

func (t *table) hear(body []byte) error {
	u, err := parseUpdate(body)
	if err != nil {
		return err
	}
	if len(u.faults) > 0 {
		t.faults.Do(func() {
			t.log.Warn("left out malformed link state", "peer", t.Name(), "error", errors.Join(u.faults...))
		})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heard = time.Now()
	t.sink.Update(u.withdrawn, u.advertised)
	if u.endOfRIB {
		t.sync()
	}
	return nil
}

func (t *table) sync() {
	if !t.synced {
		t.synced = true
		t.sink.Synced()
		t.log.Info("BGP-LS synchronised", "peer", t.Name())
	}
}

// awaitQuiet takes a peer for synchronised once it has sent something and then
// paused. One that has sent nothing may still be waiting for its IGP.
func (t *table) awaitQuiet(ctx context.Context, _ *session) error {
	t.sink.Update(nil, nil)
	for tick, synced := time.Tick(quietTime/10), false; !synced; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		t.mu.Lock()
		if !t.heard.IsZero() && time.Since(t.heard) >= quietTime {
			t.sync()
		}
		synced = t.synced
		t.mu.Unlock()
	}
	return nil
}
