package agent

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/southbound/openconfig"
)

const (
	shortestInterval = 100 * time.Millisecond
	defaultInterval  = time.Second
)

// cadence is when a feed speaks. Paths of one cadence share a notification, so
// that their counters share a timestamp.
type cadence struct {
	interval time.Duration
	// onlyChanges leaves out values that the subscriber has. With onEvents, the
	// dataplane's events are acted on at once.
	onlyChanges, onEvents bool
}

type feed struct {
	cadence
	patterns []openconfig.Path
	sent     map[string]openconfig.Leaf
}

type subscription struct {
	*server
	list  *gnmi.SubscriptionList
	feeds []*feed

	sending sync.Mutex
	stream  gnmi.GNMI_SubscribeServer
}

// Subscribe implements gNMI, in all three modes.
func (s *server) Subscribe(stream gnmi.GNMI_SubscribeServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	sub := &subscription{server: s, list: request.GetSubscribe(), stream: stream}
	if err := sub.parse(); err != nil {
		return err
	}
	if err := sub.sendAll(sub.list.GetUpdatesOnly()); err != nil {
		return err
	}
	switch sub.list.GetMode() {
	case gnmi.SubscriptionList_ONCE:
		return nil
	case gnmi.SubscriptionList_POLL:
		return sub.answerPolls()
	default:
		group, ctx := errgroup.WithContext(stream.Context())
		for _, f := range sub.feeds {
			events := make(chan struct{}, 1)
			if f.onEvents {
				group.Go(func() error { return s.watch(ctx, events) })
			}
			group.Go(func() error { return sub.run(ctx, f, events) })
		}
		return group.Wait()
	}
}

func (s *subscription) parse() error {
	if len(s.list.GetSubscription()) == 0 {
		return status.Error(codes.InvalidArgument, "the first request must subscribe to a path")
	}
	for _, wanted := range s.list.GetSubscription() {
		pattern, err := parsePattern(s.list.GetPrefix(), wanted.GetPath())
		if err != nil {
			return err
		}
		c := cadence{interval: defaultInterval, onlyChanges: wanted.GetSuppressRedundant()}
		switch {
		case s.list.GetMode() != gnmi.SubscriptionList_STREAM:
			c.onlyChanges = false
		case wanted.GetMode() == gnmi.SubscriptionMode_ON_CHANGE:
			c.onlyChanges, c.onEvents = true, true
		case wanted.GetSampleInterval() != 0:
			c.interval = time.Duration(wanted.GetSampleInterval())
		}
		if c.interval < shortestInterval {
			return status.Errorf(codes.InvalidArgument, "the shortest sample interval is %s", shortestInterval)
		}
		i := slices.IndexFunc(s.feeds, func(f *feed) bool { return f.cadence == c })
		if i < 0 {
			i, s.feeds = len(s.feeds), append(s.feeds, &feed{cadence: c})
		}
		s.feeds[i].patterns = append(s.feeds[i].patterns, pattern)
	}
	return checkEncoding(s.list.GetEncoding())
}

// sendAll sends every feed's values, unless quiet, and then the sync response.
func (s *subscription) sendAll(quiet bool) error {
	for _, f := range s.feeds {
		if err := s.send(f, quiet); err != nil {
			return err
		}
	}
	return s.stream.Send(&gnmi.SubscribeResponse{Response: &gnmi.SubscribeResponse_SyncResponse{SyncResponse: true}})
}

func (s *subscription) answerPolls() error {
	for {
		if _, err := s.stream.Recv(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.sendAll(false); err != nil {
			return err
		}
	}
}

func (s *server) watch(ctx context.Context, events chan struct{}) error {
	return s.plane.WatchPorts(ctx, func() {
		select {
		case events <- struct{}{}:
		default:
		}
	})
}

func (s *subscription) run(ctx context.Context, f *feed, events <-chan struct{}) error {
	for tick := time.Tick(f.interval); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		case <-events:
		}
		if err := s.send(f, false); err != nil {
			return err
		}
	}
}

// send holds the lock while it reads, so that an older reading of a leaf never
// overtakes a newer one from another feed.
func (s *subscription) send(f *feed, quiet bool) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	notification := newNotification(s.list.GetPrefix())
	leaves, err := s.read(f.patterns)
	if err != nil {
		return err
	}
	gone := f.sent
	f.sent = make(map[string]openconfig.Leaf, len(leaves))
	for _, leaf := range leaves {
		key := leaf.Path.String()
		if !f.onlyChanges || gone[key].Value != leaf.Value {
			notification.Update = append(notification.Update, leaf.Update(s.list.GetEncoding()))
		}
		f.sent[key] = leaf
		delete(gone, key)
	}
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		notification.Delete = append(notification.Delete, gone[key].Path.Proto())
	}
	if quiet || len(notification.Update)+len(notification.Delete) == 0 {
		return nil
	}
	return s.stream.Send(&gnmi.SubscribeResponse{Response: &gnmi.SubscribeResponse_Update{Update: notification}})
}
