package agent

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"

	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te"
)

var unreachable = netip.MustParseAddr("192.0.2.99")

type plane struct {
	rules   []openconfig.Rule
	down    atomic.Bool
	flapped chan struct{}
}

func (p *plane) Ports() ([]Port, error) { return []Port{{Name: "eth1", Up: !p.down.Load()}}, nil }

func (p *plane) WatchPorts(ctx context.Context, changed func()) error {
	select {
	case <-p.flapped:
		changed()
	case <-ctx.Done():
	}
	return nil
}

func (p *plane) Rules() ([]openconfig.Rule, error) { return p.rules, nil }

func (*plane) Counters() (map[uint32]Count, error) { return nil, nil }

// Program fails only after it has made the change, as a kernel may.
func (p *plane) Program(rules []openconfig.Rule) error {
	if p.rules = rules; slices.ContainsFunc(rules, func(r openconfig.Rule) bool { return r.NextHop == unreachable }) {
		return errors.New("unreachable")
	}
	return nil
}

func rule(sequence uint32, source string) openconfig.Rule {
	return openconfig.Rule{
		Sequence: sequence, NextHop: netip.MustParseAddr("192.0.2.1"),
		Match: te.Match{Source: netip.MustParsePrefix(source), Destination: netip.MustParsePrefix("10.2.0.0/16")},
	}
}

func leaf(path openconfig.Path, value any) *gnmi.Update {
	return openconfig.Leaf{Path: path, Value: value}.Update(gnmi.Encoding_PROTO)
}

func TestSetIsWholeOrNothing(t *testing.T) {
	p := &plane{}
	s, first, at := &server{plane: p}, rule(1, "10.1.0.0/16"), openconfig.RulePath(1)
	_, err := s.Set(t.Context(), &gnmi.SetRequest{
		Replace: []*gnmi.Update{first.Replacement()},
		Update:  []*gnmi.Update{leaf(at.To("ipv4/config/protocol"), "oc-pkt-match-types:IP_TCP")},
	})
	testkit.Must(t, err)
	first.Match.Protocol = te.TCP
	testkit.Equal(t, "rules", p.rules, []openconfig.Rule{first})

	for want, update := range map[string]*gnmi.Update{
		"unreachable":           leaf(at.To("action/config/next-hop"), unreachable.String()),
		"mixes IP versions":     leaf(at.To("action/config/next-hop"), "2001:db8::1"),
		"needs one action":      leaf(at.To("action/config/network-instance"), "default"),
		"discard cannot be set": leaf(at.To("action/config/discard"), "true"),
		"is no 6-bit number":    leaf(at.To("ipv4/config/dscp"), uint32(64)),
		"mtu cannot be set":     leaf(openconfig.Interface("eth1").To("config/mtu"), uint32(9000)),
		"it overlaps rule 1":    rule(2, "10.1.2.0/24").Replacement(),
	} {
		_, err := s.Set(t.Context(), &gnmi.SetRequest{Replace: []*gnmi.Update{rule(3, "10.3.0.0/16").Replacement()}, Update: []*gnmi.Update{update}})
		testkit.Says(t, err, want)
		testkit.Equal(t, "rules", p.rules, []openconfig.Rule{first})
	}

	_, err = s.Set(t.Context(), &gnmi.SetRequest{Delete: []*gnmi.Path{openconfig.Policy().Proto()}})
	testkit.Must(t, err)
	testkit.Equal(t, "rules", len(p.rules), 0)
}

func TestSubscribe(t *testing.T) {
	p, server := &plane{flapped: make(chan struct{})}, grpc.NewServer()
	Register(server, p)
	listener, err := transport.Listen("127.0.0.1:0", transport.Security{})
	testkit.Must(t, err)
	testkit.Start(t, func(ctx context.Context) error { return transport.Serve(ctx, server, listener) })
	conn, err := transport.Dial(listener.Addr().String(), "")
	testkit.Must(t, err)
	defer conn.Close()

	state := openconfig.Interface("*").To("state/oper-status").Proto()
	subscribe := func(mode gnmi.SubscriptionList_Mode, wanted *gnmi.Subscription) (gnmi.GNMI_SubscribeClient, func(int) string) {
		stream, err := gnmi.NewGNMIClient(conn).Subscribe(t.Context())
		testkit.Must(t, err)
		testkit.Must(t, stream.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{
			Subscribe: &gnmi.SubscriptionList{Mode: mode, Subscription: []*gnmi.Subscription{wanted}},
		}}))
		return stream, func(count int) string {
			var said []string
			for range count {
				if response, err := stream.Recv(); err != nil {
					said = append(said, err.Error())
				} else if response.GetSyncResponse() {
					said = append(said, "sync")
				} else {
					said = append(said, string(response.GetUpdate().GetUpdate()[0].GetVal().GetJsonVal()))
				}
			}
			return strings.Join(said, " ")
		}
	}

	_, once := subscribe(gnmi.SubscriptionList_ONCE, &gnmi.Subscription{Path: state})
	testkit.Equal(t, "once", once(3), `"UP" sync EOF`)
	poller, poll := subscribe(gnmi.SubscriptionList_POLL, &gnmi.Subscription{Path: state})
	testkit.Must(t, poller.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Poll{}}))
	testkit.Equal(t, "poll", poll(4), `"UP" sync "UP" sync`)
	_, changes := subscribe(gnmi.SubscriptionList_STREAM, &gnmi.Subscription{Path: state, Mode: gnmi.SubscriptionMode_ON_CHANGE})
	testkit.Equal(t, "at first", changes(2), `"UP" sync`)
	p.down.Store(true)
	close(p.flapped)
	testkit.Equal(t, "on change", changes(1), `"DOWN"`)

	_, hasty := subscribe(gnmi.SubscriptionList_STREAM, &gnmi.Subscription{Path: state, Mode: gnmi.SubscriptionMode_SAMPLE, SampleInterval: 1})
	testkit.Says(t, hasty(1), "InvalidArgument")
	_, unknown := subscribe(gnmi.SubscriptionList_ONCE, &gnmi.Subscription{Path: openconfig.Path{}.To("system").Proto()})
	testkit.Says(t, unknown(1), "/system is not served")
}
