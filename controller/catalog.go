package controller

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/controller/store"
	"github.com/loomway/loomway/te/ted"
)

const keptEvents = 1000

// catalog holds the objects and events, and is the only writer of the store.
type catalog struct {
	store *store.Store

	// writing serialises updates, and is held across the write to disk.
	writing sync.Mutex
	mu      sync.Mutex
	current *edition
}

// edition is the catalog at one moment. Nothing in it ever changes.
type edition struct {
	revision uint64
	byKey    map[api.Key]*api.Object
	// objects holds the oldest first.
	objects  []*api.Object
	events   []*api.Event
	declared *ted.Declared
	// superseded is closed when there is a newer edition.
	superseded chan struct{}
}

// update is a change being drawn up against the latest edition.
type update struct {
	*edition
	batch store.Batch
	// shown are changes of status alone, which are not worth a write to disk.
	shown []*api.Object
}

func openCatalog(s *store.Store) (*catalog, error) {
	contents, err := s.Load()
	if err != nil {
		return nil, err
	}
	for _, object := range contents.Objects {
		if object.Plan != nil {
			object.State, object.Reason = api.StatePlanned, "not read back since the restart"
		}
	}
	first := &update{edition: &edition{byKey: map[api.Key]*api.Object{}, declared: &ted.Declared{}}, batch: store.Batch{
		Revision: contents.Revision, Put: contents.Objects, Events: contents.Events,
	}}
	return &catalog{store: s, current: first.next()}, nil
}

func (c *catalog) latest() *edition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// change lets draw fill in an update, stores it, and only then publishes it.
func (c *catalog) change(draw func(*update) error) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	u := &update{edition: c.latest()}
	u.batch.Revision = u.revision
	if err := draw(u); err != nil {
		return err
	}
	if len(u.batch.Put)+len(u.batch.Delete)+len(u.batch.Events) > 0 {
		all := slices.Concat(u.events, u.batch.Events)
		for _, event := range all[:max(0, len(all)-keptEvents)] {
			u.batch.Expired = append(u.batch.Expired, event.Sequence)
		}
		if err := c.store.Write(u.batch); err != nil {
			return err
		}
	} else if len(u.shown) == 0 {
		return nil
	}
	next := u.next()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = next
	close(u.superseded)
	return nil
}

func (u *update) next() *edition {
	e := &edition{revision: u.batch.Revision, byKey: maps.Clone(u.byKey), declared: u.declared, superseded: make(chan struct{})}
	for _, object := range slices.Concat(u.shown, u.batch.Put) {
		e.byKey[object.Key()] = object
	}
	for _, key := range u.batch.Delete {
		delete(e.byKey, key)
	}
	e.objects = slices.SortedFunc(maps.Values(e.byKey), func(a, b *api.Object) int {
		return cmp.Compare(a.CreatedRevision, b.CreatedRevision)
	})
	e.events = slices.Concat(u.events, u.batch.Events)
	e.events = e.events[max(0, len(e.events)-keptEvents):]
	if e.revision != u.revision {
		e.declared = intent.Declared(documentsOf(e.objects))
	}
	return e
}

func (u *update) put(object *api.Object) { u.batch.Put = append(u.batch.Put, object) }

// edit stores a new or changed document under a revision of its own.
func (u *update) edit(document *api.Document) *api.Object {
	u.batch.Revision++
	object := &api.Object{CreatedRevision: u.batch.Revision}
	if old := u.byKey[document.Key()]; old != nil {
		object = amend(old, func(*api.Object) {})
	}
	object.Document, object.Revision = document, u.batch.Revision
	switch {
	case document.GetNetwork() != nil:
		object.State = api.StateDeclared
	case object.State != api.StateLost:
		object.State, object.Reason = api.StateWaiting, "not looked at yet"
	}
	u.put(object)
	return object
}

func (u *update) remove(key api.Key) {
	u.batch.Revision++
	u.batch.Delete = append(u.batch.Delete, key)
}

// show changes an object's status in memory.
func (u *update) show(object *api.Object, state, reason string, held ...*api.Slots) {
	if object.State != state || object.Reason != reason || !slices.EqualFunc(object.Held, held, sameSlots) {
		u.shown = append(u.shown, amend(object, func(o *api.Object) { o.State, o.Reason, o.Held = state, reason, held }))
	}
}

func (u *update) record(event *api.Event) {
	event.Time, event.Sequence = timestamppb.Now(), u.lastEvent()+uint64(len(u.batch.Events))+1
	u.batch.Events = append(u.batch.Events, event)
}

func (e *edition) lastEvent() uint64 {
	if len(e.events) == 0 {
		return 0
	}
	return e.events[len(e.events)-1].Sequence
}

// amend returns a changed copy of an object, sharing its document and plan.
func amend(o *api.Object, change func(*api.Object)) *api.Object {
	amended := &api.Object{
		Document: o.Document, Revision: o.Revision, CreatedRevision: o.CreatedRevision,
		State: o.State, Reason: o.Reason, Plan: o.Plan, Registered: o.Registered, Held: o.Held, Transition: o.Transition,
	}
	change(amended)
	return amended
}
