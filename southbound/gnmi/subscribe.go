package gnmi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/southbound/openconfig"
)

const (
	syncTimeout = 30 * time.Second
	// gather lets a sample that comes as many messages be reported once.
	gather = 5 * time.Millisecond
)

// subscriptions lists what to ask for, the least dispensable first. A device
// refuses a whole request for one path that it lacks, so it is then asked for less.
func (c *Client) subscriptions() []*pb.Subscription {
	sample := func(path openconfig.Path) *pb.Subscription {
		return &pb.Subscription{Path: path.Proto(), Mode: pb.SubscriptionMode_SAMPLE, SampleInterval: uint64(c.interval)}
	}
	port := openconfig.Interface("*")
	unit := port.Entry("subinterfaces/subinterface", "*")
	return []*pb.Subscription{
		sample(port.To("state")),
		sample(port.To("ethernet/state")),
		sample(unit.Entry("ipv4/addresses/address", "*").To("state/prefix-length")),
		{Path: port.To("state/oper-status").Proto(), Mode: pb.SubscriptionMode_ON_CHANGE},
		sample(unit.Entry("ipv6/addresses/address", "*").To("state/prefix-length")),
		sample(openconfig.Rules().To("state/matched-octets")),
	}
}

// measure keeps a subscription to the device open until ctx ends.
func (c *Client) measure(ctx context.Context, d *device) {
	retry := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: time.Second}
	refusals := []codes.Code{codes.InvalidArgument, codes.NotFound, codes.Unimplemented}
	wanted, logged := c.subscriptions(), ""
	for {
		synced, err := c.subscribe(ctx, d, wanted)
		if ctx.Err() != nil {
			return
		}
		if !synced && len(wanted) > 1 && slices.Contains(refusals, status.Code(err)) {
			wanted = wanted[:len(wanted)-1]
			continue
		}
		if wanted = c.subscriptions(); synced {
			retry.Reset()
			logged = ""
		}
		err = errors.New(status.Convert(err).Message())
		if d.sink.Lost(err); err.Error() != logged {
			logged = err.Error()
			c.log.Warn("no gNMI telemetry", "target", d.name, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retry.NextBackOff()):
		}
	}
}

// subscribe runs one subscription, and returns why it ended.
func (c *Client) subscribe(ctx context.Context, d *device, wanted []*pb.Subscription) (synced bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := d.api.Subscribe(ctx)
	if err != nil {
		return false, err
	}
	// If this fails, Recv has the reason. The sending side stays open, because
	// some devices take its closing for the end of the subscription.
	_ = stream.Send(&pb.SubscribeRequest{Request: &pb.SubscribeRequest_Subscribe{Subscribe: &pb.SubscriptionList{
		Mode: pb.SubscriptionList_STREAM, Encoding: d.encoding, Subscription: wanted,
	}}})
	responses := make(chan *pb.SubscribeResponse)
	var streamErr error
	go func() {
		defer close(responses)
		for streamErr == nil {
			var response *pb.SubscribeResponse
			if response, streamErr = stream.Recv(); streamErr == nil {
				responses <- response
			}
		}
	}()
	synced, err = c.follow(d, responses)
	cancel()
	for range responses { // This waits for the receiver to stop.
	}
	if err == nil {
		err = streamErr
	}
	return synced, err
}

// follow reports the responses until they end, or fail to come.
func (c *Client) follow(d *device, responses <-chan *pb.SubscribeResponse) (synced bool, err error) {
	state := newTelemetry(c.interval)
	silence := time.NewTimer(syncTimeout)
	defer silence.Stop()
	var syncedAt time.Time
	var due <-chan time.Time
	for {
		select {
		case response, open := <-responses:
			if !open {
				return synced, nil
			}
			now := time.Now()
			state.apply(response.GetUpdate(), now)
			if response.GetSyncResponse() && !synced {
				synced, syncedAt = true, now
				signal(d.reconnected)
			}
			if synced {
				silence.Reset(2 * c.staleAfter())
			}
			// A rate takes two samples, and a device is of little use without.
			if synced && due == nil && (state.hasRates || now.Sub(syncedAt) > c.interval) {
				due = time.After(gather)
			}
		case <-due:
			due = nil
			d.sink.Report(state.report(time.Now(), c.matches(d)))
		case <-silence.C:
			if !synced {
				return false, fmt.Errorf("the subscription did not synchronise within %s", syncTimeout)
			}
			return true, fmt.Errorf("the subscription was silent for %s", 2*c.staleAfter())
		}
	}
}
