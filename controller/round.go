package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te/ted"
)

// round is one pass over the intents, on one snapshot.
type round struct {
	*reconciler
	world  *world
	now    time.Time
	review bool
	// pause is why nothing may change.
	pause   string
	sources []ted.Source

	decisions []decision
	// disturbed holds the links that plans have left or taken in this round.
	disturbed map[string]bool
}

// decision gives an intent a new plan, or takes its plan away.
type decision struct {
	intent *api.Object
	plan   *api.Plan
	event  *api.Event
}

// run visits the intents that hold something before those that want something,
// and otherwise the oldest first.
func (r *round) run(ctx context.Context, objects []*api.Object) error {
	notes := make(map[uint64]*note, len(r.notes))
	for _, object := range objects {
		if r.appFor(object) != nil && object.State != api.StateFinished {
			notes[object.CreatedRevision] = cmp.Or(r.notes[object.CreatedRevision], &note{})
		}
	}
	r.notes = notes
	for _, holders := range []bool{true, false} {
		for _, object := range objects {
			n := notes[object.CreatedRevision]
			if n == nil || holders != (object.Plan != nil) {
				continue
			}
			if r.consider(ctx, object, n); ctx.Err() != nil {
				return nil //nolint:nilerr // A plan that was cut short is no verdict, and no failure.
			}
			if len(r.decisions) >= commitSize {
				if err := r.flush(); err != nil {
					return err
				}
				r.steer()
			}
		}
	}
	r.restartHolds(objects)
	if err := r.flush(); err != nil {
		return err
	}
	r.steer()
	return nil
}

func (r *round) consider(ctx context.Context, object *api.Object, n *note) {
	if r.pause != "" {
		n.waiting, n.waitingAt, n.remark, n.better = r.pause, object.Revision, r.pause, nil
		return
	}
	view := r.world.view(object)
	if !object.HasCurrentPlan() {
		reason := "applied"
		if object.Plan != nil {
			reason = "edited"
		} else if n.announced == object.Revision {
			reason = "what it waited for is there"
		}
		r.replan(ctx, view, object, n, reason)
		return
	}
	fault := r.appFor(object).Fault(view, object)
	if fault != nil && !n.seen {
		if doubt := r.doubt(object.Plan); doubt != "" {
			n.remark = doubt
			return
		}
	}
	if fault != nil {
		r.replan(ctx, view, object, n, fault.Error())
	} else if r.review {
		n.seen = true
		r.improve(ctx, view, object, n)
	}
}

func (r *round) replan(ctx context.Context, view *View, object *api.Object, n *note, reason string) {
	plan, err := r.world.place(ctx, r.appFor(object), view, object)
	if err == nil {
		if !object.HasCurrentPlan() || !sameEffect(object.Plan, plan) {
			r.adopt(object, plan, n, reason)
		}
		return
	}
	n.waiting, n.waitingAt, n.better = err.Error(), object.Revision, nil
	if object.Plan == nil && n.announced == object.Revision {
		return
	}
	n.announced = object.Revision
	event := &api.Event{Type: api.StateWaiting, Message: "cannot be met yet", Reason: n.waiting}
	if object.Plan != nil {
		event.Message, event.Reason = "withdrawn", reason+", and "+n.waiting
	}
	r.decide(object, nil, event)
}

// improve moves the intent once a better plan has been on offer for the hold time.
func (r *round) improve(ctx context.Context, view *View, object *api.Object, n *note) {
	if n.better == nil {
		n.betterSince = r.now
	} else {
		view.Threshold /= 2 // Or a gain that hovers at the threshold would restart the hold for ever.
	}
	better, reason := r.appFor(object).Improve(ctx, view, object)
	n.better, n.remark = better, ""
	if better == nil {
		n.remark = reason
	} else if r.now.Sub(n.betterSince) >= r.options.Hold && r.world.book(object, better) == nil {
		r.adopt(object, better, n, reason)
	}
}

func (r *round) adopt(object *api.Object, plan *api.Plan, n *note, reason string) {
	*n = note{seen: true}
	plan.DecidedAt = timestamppb.New(r.now)
	event := &api.Event{Type: api.EventMoved, Message: differences(object.Plan, plan), Reason: reason}
	if object.Plan == nil || event.Message == "" {
		event.Type, event.Message = api.StatePlanned, differences(nil, plan)
	}
	r.decide(object, plan, event)
}

func (r *round) decide(object *api.Object, plan *api.Plan, event *api.Event) {
	event.Object = object.Key().Reference()
	r.decisions = append(r.decisions, decision{object, plan, event})
	if object.Plan != nil {
		for _, key := range linksOf(object.Plan, plan) {
			r.disturbed[key] = true
		}
	}
}

// restartHolds makes intents wait anew if their case rests on links whose load
// has just been shifted. Otherwise two would flee each other to the same place.
func (r *round) restartHolds(objects []*api.Object) {
	for _, object := range objects {
		n := r.notes[object.CreatedRevision]
		if n != nil && n.better != nil && slices.ContainsFunc(linksOf(object.Plan, n.better), func(key string) bool { return r.disturbed[key] }) {
			n.better = nil
		}
	}
}

// flush stores the decisions, which must come before the driver acts on them.
func (r *round) flush() error {
	if len(r.decisions) == 0 {
		return nil
	}
	err := r.commit(func(u *update) {
		for _, d := range r.decisions {
			// An intent that was edited meanwhile gets the plan all the same, since
			// later bookings counted on it. Its revision shows it to be outdated.
			object := u.byKey[d.intent.Key()]
			if object == nil || object.CreatedRevision != d.intent.CreatedRevision || object.State == api.StateFinished {
				continue
			}
			u.put(amend(object, func(o *api.Object) {
				if d.plan == nil && o.Plan != nil {
					o.Transition = &api.Transition{} // Its routes are withdrawn.
				} else if d.plan != nil && o.Transition == nil {
					o.Transition = &api.Transition{Previous: o.Plan.GetRoutes()}
				}
				o.Plan, o.State, o.Reason = d.plan, api.StateWaiting, d.event.Reason
				if o.HasCurrentPlan() {
					o.State, o.Reason = api.StatePlanned, "installing"
				}
			}))
			u.record(d.event)
		}
	})
	r.decisions = nil
	return err
}
