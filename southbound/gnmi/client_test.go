package gnmi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/southbound/agent"
	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

const routers = 6

var (
	everything = te.Match{Source: netip.MustParsePrefix("10.0.1.0/24"), Destination: netip.MustParsePrefix("10.0.2.0/24")}
	voice      = te.Match{Source: everything.Source, Destination: everything.Destination, Protocol: te.UDP, DestinationPort: 5060, HasDSCP: true, DSCP: 46}
)

// mesh is routers numbered from 0 that are all neighbours, each behind the real
// agent, on a simulated clock. Every port and rule counts a megabyte a second.
type mesh struct {
	*testing.T
	client  *Client
	db      *ted.DB
	targets []Target
	began   time.Time
	stop    func()

	mu        sync.Mutex
	rules     [routers][]openconfig.Rule
	listeners [routers]*bufconn.Listener
	halt      [routers]func()
	writes    int
	// check runs after every change, and refuse before.
	check  func()
	refuse func(router int, rules []openconfig.Rule) error
}

func onMesh(t *testing.T, play func(*mesh)) {
	synctest.Test(t, func(t *testing.T) {
		m := &mesh{T: t, began: time.Now(), check: func() {}, refuse: func(int, []openconfig.Rule) error { return nil }}
		for i := range routers {
			m.boot(i)
			conn, err := grpc.NewClient("passthrough:///", grpc.WithTransportCredentials(insecure.NewCredentials()),
				grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
					m.mu.Lock()
					listener := m.listeners[i]
					m.mu.Unlock()
					return listener.DialContext(ctx)
				}))
			testkit.Must(t, err)
			t.Cleanup(func() { testkit.Must(t, conn.Close()) })
			m.targets = append(m.targets, Target{fmt.Sprint(i), conn, []string{"", "json", "proto"}[i%3]})
		}
		m.connect()
		play(m)
	})
}

func (m *mesh) boot(i int) {
	server, listener := grpc.NewServer(grpc.WaitForHandlers(true)), bufconn.Listen(1<<20)
	agent.Register(server, plane{m, i})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners[i], m.halt[i] = listener, testkit.Start(m, func(ctx context.Context) error { return transport.Serve(ctx, server, listener) })
}

func (m *mesh) connect() {
	m.db = ted.New()
	m.client = New(m.db, m.targets, time.Second, slog.New(slog.DiscardHandler))
	m.stop = testkit.Start(m, m.client.Run)
}

func addressOf(router int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(router)}) }

func over(match te.Match, path ...int) te.Steering {
	steering := te.Steering{Match: match, Hops: make([]te.Hop, len(path))}
	for i, router := range path {
		if steering.Hops[i].Device = fmt.Sprint(router); i > 0 {
			steering.Hops[i-1].NextHop = addressOf(router)
		}
	}
	return steering
}

func (m *mesh) steer(wait time.Duration, desired ...te.Steering) {
	m.client.Steer(desired)
	time.Sleep(wait)
	synctest.Wait()
}

// trace follows a match's rules from a router. It needs the lock.
func (m *mesh) trace(match te.Match, from int) (path []int, delivered bool) {
	for at := from; !slices.Contains(path, at); {
		i := slices.IndexFunc(m.rules[at], func(r openconfig.Rule) bool { return r.Match == match })
		if i < 0 {
			break
		}
		if path = append(path, at); m.rules[at][i].Deliver {
			return path, true
		}
		at = int(m.rules[at][i].NextHop.As4()[3])
	}
	return path, false
}

func (m *mesh) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *mesh) ruleCount() (count int) {
	m.locked(func() { count = len(slices.Concat(m.rules[:]...)) })
	return count
}

type plane struct {
	*mesh
	router int
}

func (p plane) count() agent.Count {
	return agent.Count{Octets: 1<<60 + uint64(time.Since(p.began).Microseconds())}
}

func (p plane) Ports() ([]agent.Port, error) {
	return []agent.Port{{Name: "eth1", Up: true, Speed: 50e6, In: p.count(), Out: p.count(), Addresses: []netip.Prefix{netip.PrefixFrom(addressOf(p.router), 24)}}}, nil
}

func (plane) WatchPorts(ctx context.Context, _ func()) error { <-ctx.Done(); return nil }

func (p plane) Rules() (rules []openconfig.Rule, _ error) {
	p.locked(func() { rules = p.rules[p.router] })
	return rules, nil
}

func (p plane) Counters() (map[uint32]agent.Count, error) {
	rules, err := p.Rules()
	counts := map[uint32]agent.Count{}
	for _, rule := range rules {
		counts[rule.Sequence] = p.count()
	}
	return counts, err
}

func (p plane) Program(rules []openconfig.Rule) (err error) {
	p.locked(func() {
		if err = p.refuse(p.router, rules); err == nil {
			p.rules[p.router] = rules
			p.writes++
			p.check()
		}
	})
	return err
}

func TestEveryStateOnTheWayDelivers(t *testing.T) {
	onMesh(t, func(m *mesh) {
		m.check = func() {
			for from := range routers {
				if path, delivered := m.trace(voice, from); len(path) > 0 && !delivered {
					m.Errorf("packets at %d are stranded, or loop, after %v", from, path)
				}
			}
		}
		random := rand.New(rand.NewPCG(1, 1))
		for range 100 {
			path := []int{0}
			for _, middle := range random.Perm(routers - 2)[:random.IntN(routers-1)] {
				path = append(path, middle+1)
			}
			path = append(path, routers-1)
			m.steer(0, over(voice, path...))
			testkit.Must(m, m.client.Confirm(over(voice, path...)))
			testkit.Equal(m, "rules", m.ruleCount(), len(path))
			m.locked(func() {
				installed, _ := m.trace(voice, 0)
				testkit.Equal(m, "path", installed, path)
			})
		}
		m.steer(0)
		testkit.Equal(m, "rules", m.ruleCount(), 0)
	})
}

func TestMoreSpecificMatchComesFirst(t *testing.T) {
	onMesh(t, func(m *mesh) {
		m.steer(0, over(everything, 0))
		m.steer(0, over(everything, 0), over(voice, 0))
		m.locked(func() { testkit.Equal(m, "first", m.rules[0][0].Match, voice) })
	})
}

func TestRefusalHoldsBackItsOwnFlowOnly(t *testing.T) {
	onMesh(t, func(m *mesh) {
		old, next, other := over(voice, 0, 1, 5), over(voice, 0, 2, 5), over(everything, 0, 2, 5)
		m.steer(0, old)
		m.locked(func() {
			m.refuse = func(router int, rules []openconfig.Rule) error {
				if router == 2 && slices.ContainsFunc(rules, func(r openconfig.Rule) bool { return r.Match == voice }) {
					return errors.New("no room")
				}
				return nil
			}
		})
		m.steer(time.Minute, next, other)
		testkit.Says(m, m.client.Confirm(next), "installing on 2: no room")
		testkit.Must(m, errors.Join(m.client.Confirm(old), m.client.Confirm(other)))

		m.locked(func() { m.refuse = func(int, []openconfig.Rule) error { return nil } })
		m.steer(auditInterval, next, other)
		testkit.Must(m, m.client.Confirm(next))
	})
}

func TestRestartRewritesNothingAndDriftIsMended(t *testing.T) {
	onMesh(t, func(m *mesh) {
		kept := over(voice, 0, 1, 5)
		m.steer(0, kept, over(everything, 3))
		m.stop()
		m.connect()
		time.Sleep(time.Minute)
		testkit.Equal(m, "rules before the desired set is known", m.ruleCount(), 4)

		m.locked(func() { m.writes = 0 })
		m.steer(0, kept)
		m.locked(func() { testkit.Equal(m, "writes, for the orphan", m.writes, 1); m.rules[1] = nil })
		m.steer(auditInterval, kept)
		testkit.Equal(m, "rules", m.ruleCount(), 3)
	})
}

func TestUnreachableHeadKeepsTheHopsAfterIt(t *testing.T) {
	onMesh(t, func(m *mesh) {
		m.steer(0, over(voice, 0, 1, 5))
		m.halt[0]()
		m.steer(time.Minute)
		testkit.Equal(m, "rules", m.ruleCount(), 3)
		m.stop()
		m.connect()
		m.steer(time.Minute)
		testkit.Equal(m, "rules after a restart", m.ruleCount(), 3)
		m.boot(0)
		m.steer(3 * time.Minute)
		testkit.Equal(m, "rules", m.ruleCount(), 0)
	})
}

func TestTelemetryResumesByItself(t *testing.T) {
	onMesh(t, func(m *mesh) {
		declared := &ted.Declared{}
		for i := range 3 {
			declared.Links = append(declared.Links, ted.DeclaredLink{From: fmt.Sprint(i), To: "5", FromInterface: "eth1", ToInterface: "eth1"})
		}
		check := func(stale bool) {
			m.Helper()
			g := m.db.Snapshot(time.Now(), declared)
			for i := range 3 {
				link := g.Links[2*i]
				testkit.Equal(m, "link",
					[]any{link.Load, link.Capacity, link.NextHops, g.Nodes[link.From].Steered[voice], link.Stale},
					[]any{8e6, 50e6, []netip.Addr{addressOf(5)}, 8e6, stale && i == 0})
			}
		}
		m.steer(3*time.Second, over(voice, 0, 1, 2, 5))
		check(false)
		m.halt[0]()
		time.Sleep(4 * time.Second)
		check(true)
		m.boot(0)
		time.Sleep(time.Minute)
		check(false)
	})
}
