// Package ted is the traffic-engineering database. It merges link state,
// device telemetry and declared networks into immutable te.Graph snapshots.
//
// A DB is safe for concurrent use. It reads no clock: times are arguments.
package ted

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loomway/loomway/te"
)

// DB collects what the sources observe.
type DB struct {
	changed chan struct{}

	mu      sync.Mutex
	peers   map[string]*peer
	devices map[string]*device
	// advertised holds the declared links that link state has ever confirmed,
	// so that their withdrawal can be told from their never being in the IGP.
	advertised map[string]bool
	// merged is the last merge. Only a change of structure discards it.
	merged *structure
}

// Source is the condition of one peer or device.
type Source struct {
	Name     string
	Protocol string
	// LinkState tells a peer, which says what links there are, from a device.
	LinkState bool
	// Synced means that the present session has delivered all it has.
	Synced bool
	// EverSynced means that some session has.
	EverSynced bool
	// Problem is why there is no session.
	Problem string
}

type peer struct {
	Source
	objects map[string]Advertisement
	// unconfirmed holds the keys from earlier sessions not yet sent again.
	unconfirmed map[string]bool
}

type device struct {
	Source
	Report
	staleAfter time.Duration
}

// New returns an empty database.
func New() *DB {
	return &DB{
		changed: make(chan struct{}, 1),
		peers:   map[string]*peer{}, devices: map[string]*device{}, advertised: map[string]bool{},
	}
}

// Changed signals one reader after a change that should not wait for the next
// look: of structure, of a port's state or of a source's, but not of load.
func (db *DB) Changed() <-chan struct{} { return db.changed }

func (db *DB) signal() {
	select {
	case db.changed <- struct{}{}:
	default:
	}
}

func (db *DB) restructure() {
	db.merged = nil
	db.signal()
}

// Sources lists the peers and then the devices, each by name.
func (db *DB) Sources() []Source {
	db.mu.Lock()
	defer db.mu.Unlock()
	var sources []Source
	for _, p := range db.peers {
		sources = append(sources, p.Source)
	}
	peers := len(sources)
	for _, d := range db.devices {
		sources = append(sources, d.Source)
	}
	byName := func(a, b Source) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(sources[:peers], byName)
	slices.SortFunc(sources[peers:], byName)
	return sources
}

// Snapshot returns the network as known at now.
func (db *DB) Snapshot(now time.Time, declared *Declared) *te.Graph {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.merged == nil || db.merged.declared != declared {
		db.merged = db.merge(declared)
	}
	return db.merged.measure(now, db.devices)
}

// Peer is where one source of link state writes.
type Peer struct {
	db    *DB
	state *peer
}

// AddPeer makes a source of link state known, before it first connects.
func (db *DB) AddPeer(name, protocol string) Peer {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.peers[name] = &peer{Source: Source{Name: name, Protocol: protocol, LinkState: true}, objects: map[string]Advertisement{}}
	return Peer{db, db.peers[name]}
}

// Update withdraws and then advertises objects, under keys of the peer's own.
func (p Peer) Update(withdrawn []string, advertised map[string]Advertisement) {
	p.db.mu.Lock()
	defer p.db.mu.Unlock()
	for _, key := range withdrawn {
		delete(p.state.objects, key)
	}
	for key, object := range advertised {
		p.state.objects[key] = object
		delete(p.state.unconfirmed, key)
	}
	p.state.Problem = ""
	p.db.restructure()
}

// Synced drops what earlier sessions advertised and this one has not.
func (p Peer) Synced() {
	p.db.mu.Lock()
	defer p.db.mu.Unlock()
	maps.DeleteFunc(p.state.objects, func(key string, _ Advertisement) bool { return p.state.unconfirmed[key] })
	p.state.unconfirmed = nil
	p.state.Synced, p.state.EverSynced, p.state.Problem = true, true, ""
	p.db.restructure()
}

// Lost notes the end of a session. Its objects stay until the next is synced.
func (p Peer) Lost(cause error) {
	p.db.mu.Lock()
	defer p.db.mu.Unlock()
	p.state.unconfirmed = make(map[string]bool, len(p.state.objects))
	for key := range p.state.objects {
		p.state.unconfirmed[key] = true
	}
	p.state.Synced, p.state.Problem = false, cause.Error()
	p.db.signal()
}

// Device is where one source of telemetry writes.
type Device struct {
	db    *DB
	state *device
}

// AddDevice makes a source of telemetry known, before it first connects. What
// it reports counts as unknown once it is older than staleAfter.
func (db *DB) AddDevice(name, protocol string, staleAfter time.Duration) Device {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.devices[name] = &device{Source: Source{Name: name, Protocol: protocol}, staleAfter: staleAfter}
	db.restructure()
	return Device{db, db.devices[name]}
}

// Report replaces what is known of the device, and takes ownership of report.
// Its cost depends on that device alone.
func (d Device) Report(report Report) {
	d.db.mu.Lock()
	defer d.db.mu.Unlock()
	sameIdentity := func(a, b Port) bool { return a.Index == b.Index && slices.Equal(a.Addresses, b.Addresses) }
	sameState := func(a, b Port) bool { return a.Down == b.Down }
	if !maps.EqualFunc(d.state.Ports, report.Ports, sameIdentity) {
		d.db.restructure()
	} else if !d.state.Synced || !maps.EqualFunc(d.state.Ports, report.Ports, sameState) {
		d.db.signal()
	}
	d.state.Report = report
	d.state.Synced, d.state.EverSynced, d.state.Problem = true, true, ""
}

// Lost notes the end of a session. The last report stays, and ages.
func (d Device) Lost(cause error) {
	d.db.mu.Lock()
	defer d.db.mu.Unlock()
	d.state.Synced, d.state.Problem = false, cause.Error()
	d.db.signal()
}
