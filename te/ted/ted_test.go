package ted

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/te"
)

var (
	start   = time.Unix(1000, 0)
	r1, r2  = RouterID{ID: "1"}, RouterID{ID: "2"}
	nothing = &Declared{}
	errLost = errors.New("lost")
	addr    = netip.MustParseAddr
	prefix  = netip.MustParsePrefix
)

// pair is two routers, with the link from r1 as given.
func pair(forth Adjacency) map[string]Advertisement {
	forth.From, forth.To = r1, r2
	return map[string]Advertisement{
		"r1": Router{ID: r1, Name: "r1"}, "r2": Router{ID: r2, Name: "r2"}, "forth": forth, "back": Adjacency{From: r2, To: r1},
	}
}

func learn(db *DB, name string, objects map[string]Advertisement) Peer {
	peer := db.AddPeer(name, "test")
	peer.Update(nil, objects)
	peer.Synced()
	return peer
}

func report(db *DB, name string, ports map[string]Port) Device {
	device := db.AddDevice(name, "test", 3*time.Second)
	device.Report(Report{At: start, Ports: ports})
	return device
}

func linkOf(t *testing.T, g *te.Graph, name string) te.Link {
	t.Helper()
	for id, link := range g.Links {
		if g.LinkName(te.LinkID(id)) == name {
			return link
		}
	}
	t.Fatalf("there is no link %s", name)
	return te.Link{}
}

func TestLinkMatchesPortByAddressThenIndexThenName(t *testing.T) {
	for want, forth := range map[string]Adjacency{
		"by-address": {Local: []netip.Addr{addr("10.0.0.1")}, LocalIndex: 7, Interface: "by-name"},
		"by-index":   {Local: []netip.Addr{addr("10.9.9.9")}, LocalIndex: 7, Interface: "by-name"},
		"by-name":    {LocalIndex: 8, Interface: "by-name"},
	} {
		db := New()
		learn(db, "peer", pair(forth))
		ports := map[string]Port{
			"by-address": {Addresses: []netip.Prefix{prefix("10.0.0.1/31")}, Out: Rate{1, start}},
			"by-index":   {Index: 7, Out: Rate{2, start}},
			"by-name":    {Out: Rate{3, start}},
		}
		report(db, "r1", ports)
		link := linkOf(t, db.Snapshot(start, nothing), "r1 → r2")
		testkit.Equal(t, "interface", link.Interface, want)
		testkit.Equal(t, "load", link.Load, ports[want].Out.Value)
	}
}

func TestCapacityIsDeclaredElseAdvertisedElseThePorts(t *testing.T) {
	for want, said := range map[float64][2]*float64{1: {new(1.0), new(2.0)}, 2: {nil, new(2.0)}, 3: {nil, nil}} {
		db := New()
		learn(db, "peer", pair(Adjacency{Interface: "eth1", Attributes: Attributes{Bandwidth: said[1]}}))
		report(db, "r1", map[string]Port{"eth1": {Speed: 3}})
		g := db.Snapshot(start, &Declared{Links: []DeclaredLink{{From: "r1", To: "r2", Attributes: Attributes{Bandwidth: said[0]}}}})
		testkit.Equal(t, "links", len(g.Links), 2)
		testkit.Equal(t, "capacity", linkOf(t, g, "r1 → r2").Capacity, want)
	}
}

func TestNamelessRouterTakesTheNameOfTheDeviceWithItsAddress(t *testing.T) {
	db := New()
	learn(db, "peer", map[string]Advertisement{"link": Adjacency{From: r1, To: r2, Local: []netip.Addr{addr("10.0.0.1")}}})
	report(db, "spine", map[string]Port{"eth1": {Addresses: []netip.Prefix{prefix("10.0.0.1/31")}}})
	testkit.Equal(t, "state", linkOf(t, db.Snapshot(start, nothing), "spine → 2").State, te.LinkOneWay)
}

func TestHostsAttachByLongestPrefixAndShareTheirPort(t *testing.T) {
	db, objects := New(), pair(Adjacency{})
	objects["wide"], objects["narrow"] = Reach{Router: r1, Prefix: prefix("10.0.0.0/8")}, Reach{Router: r2, Prefix: prefix("10.0.2.0/24")}
	learn(db, "peer", objects)
	report(db, "r2", map[string]Port{
		"lan":   {Addresses: []netip.Prefix{prefix("10.0.2.1/24")}, Speed: 1e9, In: Rate{5, start}, Out: Rate{7, start}},
		"other": {Addresses: []netip.Prefix{prefix("10.0.3.1/24")}},
	})
	g := db.Snapshot(start, &Declared{
		Nodes:     []DeclaredNode{{"phone", addr("10.0.2.10")}},
		Mentioned: []DeclaredNode{{"", addr("10.0.2.11")}, {"far", addr("10.7.0.1")}, {"", addr("192.0.2.1")}},
	})
	up, down := linkOf(t, g, "phone → r2"), linkOf(t, g, "r2 → phone")
	testkit.Equal(t, "access link", []any{down.Interface, up.Capacity, up.Load, down.Load}, []any{"lan", 1e9, 5.0, 7.0})
	testkit.Equal(t, "the neighbour's medium", linkOf(t, g, "10.0.2.11 → r2").Medium, up.Medium)
	testkit.Equal(t, "capacity without a port", linkOf(t, g, "far → r1").CapacityFrom, "")
	_, err := g.Locate(prefix("192.0.2.1/32"))
	testkit.Says(t, err, "no router advertises it")
}

func TestLostPeerKeepsItsLinksUntilItHasSynchronised(t *testing.T) {
	db, objects := New(), pair(Adjacency{})
	peer := learn(db, "peer", objects)
	peer.Lost(errLost)
	delete(objects, "forth")
	peer.Update(nil, objects)
	testkit.Equal(t, "links before the sync", len(db.Snapshot(start, nothing).Links), 2)
	peer.Synced()
	testkit.Equal(t, "links after it", len(db.Snapshot(start, nothing).Links), 1)
}

func TestLivePeersWithdrawalOutvotesALostPeer(t *testing.T) {
	db := New()
	live := learn(db, "live", pair(Adjacency{}))
	learn(db, "lost", pair(Adjacency{})).Lost(errLost)
	testkit.Equal(t, "links", len(db.Snapshot(start, nothing).Links), 2)
	live.Update([]string{"forth"}, nil)
	testkit.Equal(t, "links", len(db.Snapshot(start, nothing).Links), 1)
}

func TestWithdrawalTakesADeclaredLinkDown(t *testing.T) {
	db, declared := New(), &Declared{Links: []DeclaredLink{{From: "r1", To: "r2"}}}
	alone := linkOf(t, db.Snapshot(start, declared), "r1 → r2")
	peer := learn(db, "peer", pair(Adjacency{LocalIndex: 4}))
	merged := linkOf(t, db.Snapshot(start, declared), "r1 → r2")
	peer.Update([]string{"forth", "back"}, nil)
	withdrawn := linkOf(t, db.Snapshot(start, declared), "r1 → r2")
	testkit.Equal(t, "states", []te.LinkState{alone.State, merged.State, withdrawn.State}, []te.LinkState{te.LinkUp, te.LinkUp, te.LinkDown})
	testkit.Equal(t, "keys", []string{merged.Key, withdrawn.Key}, []string{alone.Key, alone.Key})
}

func TestSilenceIsNeitherIdleNorDown(t *testing.T) {
	db := New()
	learn(db, "peer", pair(Adjacency{Interface: "eth1"}))
	device := report(db, "r1", map[string]Port{"eth1": {Out: Rate{9, start}}})
	later := start.Add(time.Minute)
	link := linkOf(t, db.Snapshot(later, nothing), "r1 → r2")
	testkit.Equal(t, "a silent link", []any{link.Stale, link.State, link.Load, link.MeasuredAt}, []any{true, te.LinkUp, 9.0, start})

	device.Report(Report{At: later, Ports: map[string]Port{"eth1": {Down: true}}})
	testkit.Equal(t, "the way back", linkOf(t, db.Snapshot(later, nothing), "r2 → r1").State, te.LinkDown)
}
