package bgpls

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	collectorID = Identity{65000, netip.MustParseAddr("192.0.2.1")}
	speakerID   = Identity{65000, netip.MustParseAddr("192.0.2.2")}
	loopback    = netip.MustParseAddr("127.0.0.1")
)

func router(id string) ted.RouterID { return ted.RouterID{Domain: "AS 65000 instance 0", ID: id} }

// linkState ends with the link from r1 to r2.
func linkState() []ted.Advertisement {
	r1, r2 := router("10.255.0.1"), router("10.255.0.2")
	one, two := []netip.Addr{netip.MustParseAddr("10.1.0.0")}, []netip.Addr{netip.MustParseAddr("10.1.0.1")}
	attributes := ted.Attributes{Bandwidth: new(100e9), Metric: new(uint32(20)), TEMetric: new(uint32(30)), Delay: new(4 * time.Millisecond)}
	return []ted.Advertisement{
		ted.Router{ID: r1, Name: "r1", Addresses: []netip.Addr{netip.MustParseAddr("10.255.0.1")}},
		ted.Router{ID: r2, Name: "r2"},
		ted.Router{ID: router("10.255.0.3"), Name: "host", Host: true, Overloaded: true},
		ted.Reach{Router: r2, Prefix: netip.MustParsePrefix("10.0.2.0/23"), Metric: 5},
		ted.Reach{Router: r2, Prefix: netip.MustParsePrefix("2001:db8::/48")},
		ted.Adjacency{From: r2, To: r1, Local: two, Remote: one, Attributes: attributes},
		ted.Adjacency{From: r1, To: r2, Local: one, Remote: two, Interface: "eth1", Attributes: attributes},
	}
}

func listen(t *testing.T, address string) (net.Listener, netip.AddrPort) {
	listener, err := net.Listen("tcp", address)
	testkit.Must(t, err)
	return listener, netip.MustParseAddrPort(listener.Addr().String())
}

func speak(t *testing.T, listener net.Listener, objects []ted.Advertisement) (*Speaker, func()) {
	speaker := NewSpeaker(speakerID)
	testkit.Must(t, speaker.Advertise(objects))
	return speaker, testkit.Start(t, func(ctx context.Context) error { return speaker.Serve(ctx, listener) })
}

func collect(t *testing.T, peer Peer, listener net.Listener) *ted.DB {
	db := ted.New()
	testkit.Start(t, NewCollector(db, collectorID, []Peer{peer}, listener, slog.New(slog.DiscardHandler)).Run)
	return db
}

func awaitLinks(t *testing.T, db *ted.DB, count int) (g *te.Graph) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("there are ", count, " links"), func() bool {
		synced := db.Sources()[0].Synced
		g = db.Snapshot(time.Now(), &ted.Declared{})
		return synced && len(g.Links) == count
	})
	return g
}

func TestCollectorFollowsWithdrawalsAndReconnects(t *testing.T) {
	listener, address := listen(t, "127.0.0.1:0")
	objects := linkState()
	speaker, stop := speak(t, listener, objects)
	db := collect(t, Peer{Address: address, AS: 65000}, nil)
	testkit.Equal(t, "delay", awaitLinks(t, db, 2).Links[0].Delay, 4*time.Millisecond)

	testkit.Must(t, speaker.Advertise(objects[:len(objects)-1]))
	testkit.Equal(t, "state", awaitLinks(t, db, 1).Links[0].State, te.LinkOneWay)

	stop()
	testkit.Eventually(t, "the session is lost", func() bool { return !db.Sources()[0].Synced })
	testkit.Equal(t, "links kept", len(db.Snapshot(time.Now(), &ted.Declared{}).Links), 1)
	listener, _ = listen(t, address.String())
	speak(t, listener, objects[:2])
	awaitLinks(t, db, 0)
}

func TestWrongASIsRefusedAndShown(t *testing.T) {
	listener, address := listen(t, "127.0.0.1:0")
	speak(t, listener, linkState())
	db := collect(t, Peer{Address: address, AS: 65001}, nil)
	testkit.Eventually(t, "the cause is shown", func() bool { return db.Sources()[0].Problem == "the peer is in AS 65000, not 65001" })
}

func TestStrangerIsRefused(t *testing.T) {
	listener, address := listen(t, "127.0.0.1:0")
	collect(t, Peer{Address: netip.MustParseAddrPort("127.0.0.9:179"), AS: 65000, Passive: true}, listener)
	conn, err := net.Dial("tcp", address.String())
	testkit.Must(t, err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	testkit.Says(t, err, "EOF")
}

const reflector = `
[global.config]
as = 65000
router-id = "192.0.2.3"
port = -1
`

const neighbourConfig = `
[[neighbors]]
config = {neighbor-address = "%s", peer-as = 65000}
transport.config = {remote-port = %d, local-address = "127.0.0.1"}
timers.config = {connect-retry = 1}
route-reflector.config = {route-reflector-client = true, route-reflector-cluster-id = "192.0.2.3"}
afi-safis = [{config = {afi-safi-name = "ls"}}]
`

// gobgpd dials both our ends, parses all that the speaker says, and encodes it
// anew for the collector.
func TestThroughGoBGPD(t *testing.T) {
	gobgpd := testkit.Program(t, "gobgpd")
	speakerListener, err := net.Listen("tcp", "127.0.0.2:0")
	testkit.Need(t, "a second loopback address", err)
	objects := linkState()
	speaker, _ := speak(t, speakerListener, objects)
	listener, address := listen(t, "127.0.0.1:0")
	db := collect(t, Peer{Address: netip.AddrPortFrom(loopback, 179), AS: 65000, Passive: true}, listener)

	folder := t.TempDir()
	neighbours := fmt.Sprintf(neighbourConfig, "127.0.0.2", speakerListener.Addr().(*net.TCPAddr).Port) + fmt.Sprintf(neighbourConfig, loopback, address.Port())
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "gobgpd.toml"), []byte(reflector+neighbours), 0o600))
	testkit.Start(t, func(ctx context.Context) error {
		daemon := exec.CommandContext(ctx, gobgpd, "-f", "gobgpd.toml", "--pprof-disable", "--api-hosts", "unix://"+filepath.Join(folder, "api"))
		daemon.Dir = folder
		if said, err := daemon.CombinedOutput(); ctx.Err() == nil {
			return fmt.Errorf("gobgpd: %w: %s", err, said)
		}
		return nil
	})

	g := awaitLinks(t, db, 2)
	link := g.Links[slices.IndexFunc(g.Links, func(l te.Link) bool { return g.Nodes[l.From].Name == "r1" })]
	testkit.Equal(t, "link", []any{link.State, link.Capacity, link.Metric, link.TEMetric}, []any{te.LinkUp, 100e9, uint32(20), uint32(30)})
	behind, err := g.Locate(netip.MustParsePrefix("10.0.3.0/24"))
	testkit.Must(t, err)
	testkit.Equal(t, "the prefix's router", g.Nodes[behind].Name, "r2")

	testkit.Must(t, speaker.Advertise(objects[:len(objects)-1]))
	awaitLinks(t, db, 1)
}
