// Package gnmi measures devices by gNMI Subscribe, and steers traffic through
// them by gNMI Set of OpenConfig policy forwarding.
//
// It owns the policy named "loomway" on each device, and touches nothing else.
package gnmi

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"

	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
)

// Target is a device to connect to.
type Target struct {
	Name string
	Conn grpc.ClientConnInterface
	// Encoding is "json", "proto" or, by default, "json_ietf".
	Encoding string
}

// Client serves a set of targets. It implements controller.Driver.
type Client struct {
	interval time.Duration
	log      *slog.Logger
	devices  map[string]*device
	changed  chan struct{}

	// mu guards flows, and the table of each device.
	mu sync.Mutex
	// flows is nil until the first Steer, before which nothing is removed.
	flows map[te.Match]*flow
}

type device struct {
	name     string
	api      pb.GNMIClient
	encoding pb.Encoding
	sink     ted.Device
	// wake says that changes may be due, and reconnected that the device is back.
	wake, reconnected chan struct{}
	table
}

// New makes the targets known to the database. They are sampled at the interval.
func New(db *ted.DB, targets []Target, interval time.Duration, log *slog.Logger) *Client {
	c := &Client{interval: interval, log: log, devices: map[string]*device{}, changed: make(chan struct{}, 1)}
	for _, target := range targets {
		encoding := pb.Encoding_JSON_IETF
		if named, ok := pb.Encoding_value[strings.ToUpper(target.Encoding)]; ok {
			encoding = pb.Encoding(named)
		}
		c.devices[target.Name] = &device{
			name: target.Name, api: pb.NewGNMIClient(target.Conn), encoding: encoding,
			sink: db.AddDevice(target.Name, "gNMI", c.staleAfter()), table: newTable(),
			wake: make(chan struct{}, 1), reconnected: make(chan struct{}, 1),
		}
	}
	return c
}

// staleAfter is how long a device may say nothing before it counts as silent.
func (c *Client) staleAfter() time.Duration { return max(3*c.interval, 2*time.Second) }

// Run serves the targets until ctx ends. It leaves their rules in place.
func (c *Client) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	for _, d := range c.devices {
		workers.Go(func() { c.measure(ctx, d) })
		workers.Go(func() { c.program(ctx, d) })
	}
	workers.Wait()
	return nil
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
