// Package controller owns the state: it stores intents, has apps plan them,
// books the plans, hands them to a driver, and does so again as the network
// changes.
//
// Calls on the API only store documents. One goroutine, the reconciler, makes
// every booking.
package controller

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/grpc"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/store"
	"github.com/loomway/loomway/te/ted"
)

const (
	// reviewInterval is how often loads, hold times and heartbeats are looked at.
	reviewInterval  = 250 * time.Millisecond
	compactInterval = 10 * time.Minute
)

// Options are a controller's parts and settings. All are required.
type Options struct {
	Store    *store.Store
	Topology *ted.DB
	Apps     []App
	Driver   Driver
	Log      *slog.Logger

	// Work that could stay moves only once an alternative has been better by
	// the fraction Threshold for the time Hold.
	Threshold float64
	Hold      time.Duration
	// NodeTimeout is how long a registered compute node may be silent.
	NodeTimeout time.Duration
	// WarmUp is how long planning waits for sources after the start.
	WarmUp time.Duration
}

// Controller is the running state. Create one with New.
type Controller struct {
	planner
	options    Options
	catalog    *catalog
	heartbeats *heartbeats
	// edited wakes the reconciler.
	edited chan struct{}
}

// New loads the store. It starts nothing.
func New(options Options) (*Controller, error) {
	catalog, err := openCatalog(options.Store)
	if err != nil {
		return nil, err
	}
	return &Controller{
		planner: planner{options.Topology, options.Apps}, options: options, catalog: catalog,
		heartbeats: newHeartbeats(options.NodeTimeout), edited: make(chan struct{}, 1),
	}, nil
}

// Register adds the controller's API to a gRPC server.
func (c *Controller) Register(registrar grpc.ServiceRegistrar) {
	api.RegisterControllerServer(registrar, &server{Controller: c})
}

// Run reconciles until ctx ends. Stopping withdraws nothing from the network.
func (c *Controller) Run(ctx context.Context) error {
	r := newReconciler(c)
	review, compact := time.NewTicker(reviewInterval), time.NewTicker(compactInterval)
	defer review.Stop()
	defer compact.Stop()
	for err := r.pass(ctx, false); ctx.Err() == nil; {
		r.complain(err)
		select {
		case <-ctx.Done():
		case <-c.edited:
			err = r.pass(ctx, false)
		case <-c.topology.Changed():
			err = r.pass(ctx, false)
		case <-review.C:
			err = r.pass(ctx, true)
		case <-c.options.Driver.Changed():
			err = r.showProgress()
		case <-compact.C:
			err = c.options.Store.Compact()
		}
	}
	return nil
}

func (c *Controller) wake() {
	select {
	case c.edited <- struct{}{}:
	default:
	}
}
