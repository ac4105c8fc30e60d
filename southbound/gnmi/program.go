package gnmi

import (
	"context"
	"errors"
	"maps"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te"
)

const (
	// auditInterval is how often rules are read back unasked, which finds those
	// that a flapping link or a reboot took away, and retries what was refused.
	auditInterval = 2 * time.Second
	callTimeout   = 10 * time.Second
)

// program keeps the device's rules as they should be, until ctx ends. Each
// device has its own, so a stuck one delays only the flows that cross it.
func (c *Client) program(ctx context.Context, d *device) {
	c.readBack(ctx, d, nil, nil)
	audit := time.NewTicker(auditInterval)
	defer audit.Stop()
	for ctx.Err() == nil {
		if changes := c.claim(d); len(changes) > 0 {
			c.readBack(ctx, d, changes, d.write(ctx, changes))
			continue
		}
		select {
		case <-ctx.Done():
		case <-d.wake:
		case <-d.reconnected:
			c.readBack(ctx, d, nil, nil)
		case <-audit.C:
			c.readBack(ctx, d, nil, nil)
		}
	}
}

// write makes the changes in one transaction. If the device refuses that, it
// halves them, so that one bad rule does not hold up the others.
func (d *device) write(ctx context.Context, changes []change) map[te.Match]error {
	request := &pb.SetRequest{Update: []*pb.Update{openconfig.PolicyUpdate()}}
	for _, ch := range changes {
		if ch.remove {
			request.Delete = append(request.Delete, openconfig.RulePath(ch.Sequence).Proto())
		} else {
			request.Replace = append(request.Replace, ch.Replacement())
		}
	}
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := d.api.Set(call, request)
	failures := map[te.Match]error{}
	switch code := status.Code(err); {
	case err == nil:
	case len(changes) > 1 && (code == codes.InvalidArgument || code == codes.FailedPrecondition || code == codes.Aborted):
		maps.Copy(failures, d.write(ctx, changes[:len(changes)/2]))
		maps.Copy(failures, d.write(ctx, changes[len(changes)/2:]))
	default:
		for _, ch := range changes {
			failures[ch.Match] = errors.New(status.Convert(err).Message())
		}
	}
	return failures
}

func (d *device) read(ctx context.Context) ([]openconfig.Rule, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := d.api.Get(ctx, &pb.GetRequest{
		Path: []*pb.Path{openconfig.Policy().To("rules").Proto()}, Type: pb.GetRequest_STATE, Encoding: d.encoding,
	})
	if err != nil && status.Code(err) != codes.NotFound {
		return nil, errors.New(status.Convert(err).Message())
	}
	var leaves []openconfig.Leaf
	for _, notification := range response.GetNotification() {
		for _, update := range notification.GetUpdate() {
			more, err := openconfig.Leaves(notification.GetPrefix(), update)
			if err != nil {
				return nil, err
			}
			leaves = append(leaves, more...)
		}
	}
	rules, _, err := openconfig.ParseRules(leaves, "state")
	return rules, err
}

// readBack learns the device's rules, after the changes or, with none, as an
// audit. Only the reading counts: a Set that timed out may have worked.
func (c *Client) readBack(ctx context.Context, d *device, changes []change, failures map[te.Match]error) {
	rules, err := d.read(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	was := d.table
	if d.problem = err; err == nil {
		d.learn(rules, changes, failures)
	}
	if len(changes) == 0 && (was.problem == nil) == (err == nil) && len(was.writing)+len(was.refused) == 0 && maps.Equal(was.rules, d.rules) {
		return
	}
	for _, other := range c.devices {
		signal(other.wake)
	}
	signal(c.changed)
}

func (t *table) learn(rules []openconfig.Rule, changes []change, failures map[te.Match]error) {
	t.rules, t.strays, t.writing = make(map[te.Match]openconfig.Rule, len(rules)), nil, map[te.Match]bool{}
	present := map[openconfig.Rule]bool{}
	for _, rule := range rules {
		present[rule] = true
		if _, repeated := t.rules[rule.Match]; repeated {
			t.strays = append(t.strays, rule)
		} else {
			t.rules[rule.Match] = rule
		}
	}
	if len(changes) == 0 {
		t.refused = map[te.Match]error{}
	}
	for _, ch := range changes {
		if present[ch.Rule] != ch.remove {
			continue
		}
		if t.refused[ch.Match] = failures[ch.Match]; failures[ch.Match] == nil {
			t.refused[ch.Match] = errors.New("it took the change, but reading back does not show it")
		}
	}
}
