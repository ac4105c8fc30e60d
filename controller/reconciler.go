package controller

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

const (
	// fewestSilent routers, if over half of all, freeze the controller.
	fewestSilent = 3
	// commitSize bounds a transaction, and how long a decision waits for others.
	commitSize = 256
)

// reconciler brings plans into line with intents and with the network. Only
// the goroutine in Controller.Run uses it.
type reconciler struct {
	*Controller
	started time.Time
	frozen  bool
	// notes is by the intent's created revision, which no other ever has.
	notes map[uint64]*note
	// steered is the set last handed to the driver, and nil before the first.
	steered    []te.Steering
	complaints rate.Sometimes
}

// note is what the reconciler remembers of an intent between passes.
type note struct {
	// waiting is why the revision waitingAt has no plan.
	waiting   string
	waitingAt uint64
	// announced is the revision whose waiting has had its event.
	announced uint64
	// remark is what is amiss with a plan that stands.
	remark string
	// better is a plan that has been worth moving to since betterSince.
	better      *api.Plan
	betterSince time.Time
	// seen means that the plan has been found whole since the start.
	seen bool
	// stalled is why a route of the plan is being kept from the driver.
	stalled string
}

func newReconciler(c *Controller) *reconciler {
	return &reconciler{Controller: c, started: time.Now(), notes: map[uint64]*note{}, complaints: rate.Sometimes{Interval: 10 * time.Second}}
}

func (r *reconciler) complain(err error) {
	if err != nil {
		r.complaints.Do(func() { r.options.Log.Error("cannot write to the store, so nothing moves", "error", err) })
	}
}

// pass plans what is new and repairs what is broken. With review, it also
// looks for plans that are worth improving.
func (r *reconciler) pass(ctx context.Context, review bool) error {
	now := time.Now()
	// Sources are read first: one that syncs in between is then merely late.
	sources := r.topology.Sources()
	before := r.catalog.latest()
	graph := r.topology.Snapshot(now, before.declared)
	pause, err := r.pause(now, sources, graph)
	if err != nil {
		return err
	}
	latest, err := r.superviseNodes(now)
	if err != nil {
		return err
	}
	if latest.declared != before.declared {
		graph = r.topology.Snapshot(now, latest.declared)
	}
	round := &round{
		reconciler: r, world: newWorld(graph, latest.objects, r.options.Threshold),
		now: now, review: review, pause: pause, sources: sources, disturbed: map[string]bool{},
	}
	if err := round.run(ctx, latest.objects); err != nil || ctx.Err() != nil {
		return err
	}
	return r.showAll(round.world, latest.revision)
}
