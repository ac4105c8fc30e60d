package gnmi

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te/ted"
)

var epoch = time.Unix(1e6, 0)

func TestCounterRates(t *testing.T) {
	type reading struct{ stamped, arrived, octets float64 }
	for name, c := range map[string]struct {
		readings []reading
		want     float64
	}{
		"by the device's clock":      {[]reading{{0, 0, 0}, {2, 1, 100}}, 400},
		"a reset is no rate":         {[]reading{{0, 0, 0}, {1, 1, 100}, {2, 2, 5}}, 800},
		"and is the next baseline":   {[]reading{{0, 0, 900}, {1, 1, 5}, {2, 2, 15}}, 80},
		"a leap is no rate":          {[]reading{{0, 0, 0}, {1, 1, 100}, {2, 2, 1e9}}, 800},
		"close samples are joined":   {[]reading{{0, 0, 0}, {0.01, 0.01, 50}, {1, 1, 100}}, 800},
		"an unchanged stamp is idle": {[]reading{{0, 0, 0}, {1, 1, 100}, {1, 2, 100}}, 0},
		"a repeat at once is not":    {[]reading{{0, 0, 0}, {1, 1, 100}, {1, 1.01, 100}}, 800},
	} {
		var octets counter
		at := func(seconds float64) time.Time { return epoch.Add(time.Duration(seconds * 1e9)) }
		for _, r := range c.readings {
			octets.read(openconfig.Leaf{Value: uint64(r.octets)}, sample{time.Second, at(r.stamped), at(r.arrived)}, 1e6)
		}
		testkit.Equal(t, name, []any{octets.rate.Value, octets.rate.At.IsZero()}, []any{c.want, false})
	}
}

func container(text string) *pb.Notification {
	return &pb.Notification{Update: []*pb.Update{{
		Path: &pb.Path{Elem: []*pb.PathElem{{Name: "openconfig-interfaces:interfaces"}}},
		Val:  &pb.TypedValue{Value: &pb.TypedValue_JsonIetfVal{JsonIetfVal: []byte(text)}},
	}}}
}

func TestContainersAndDeletes(t *testing.T) {
	state := newTelemetry(time.Second)
	state.apply(container(`{"openconfig-interfaces:interface": [{"name": "xe-0/0/0:0", "state": {"ifindex": 7, "oper-status": "UP"},
		"openconfig-if-ethernet:ethernet": {"state": {"port-speed": "openconfig-if-ethernet:SPEED_100GB"}}}]}`), epoch)
	state.apply(&pb.Notification{Delete: []*pb.Path{{}}, Update: []*pb.Update{{}}}, epoch)
	state.apply(container(`{"interface": [`), epoch)
	testkit.Equal(t, "ports", state.report(epoch, nil).Ports, map[string]ted.Port{"xe-0/0/0:0": {Index: 7, Speed: 100e9}})

	state.apply(&pb.Notification{Delete: []*pb.Path{openconfig.Interface("xe-0/0/0:0").Proto()}}, epoch)
	testkit.Equal(t, "down", state.report(epoch, nil).Ports["xe-0/0/0:0"].Down, true)
}

func TestCapturedCounters(t *testing.T) {
	data, err := os.ReadFile(testkit.Shared(t, "data/southbound/gnmi/telegraf/issue_14530.json"))
	testkit.Must(t, err)
	var messages []json.RawMessage
	testkit.Must(t, json.Unmarshal(data, &messages))
	state := newTelemetry(time.Second)
	for _, message := range messages {
		var response pb.SubscribeResponse
		testkit.Must(t, protojson.Unmarshal(message, &response))
		state.apply(response.GetUpdate(), epoch)
	}
	port := state.ports["Ethernet35"]
	testkit.Equal(t, "both counters were read", port != nil && port.in.arrived.Equal(epoch) && port.out.arrived.Equal(epoch), true)
}

// basicDevice refuses any request for more than interface state.
type basicDevice struct{ pb.UnimplementedGNMIServer }

func (basicDevice) Subscribe(stream pb.GNMI_SubscribeServer) error {
	request, err := stream.Recv()
	if err != nil || len(request.GetSubscribe().GetSubscription()) > 1 {
		return status.Error(codes.InvalidArgument, "no such path")
	}
	for err == nil {
		err = stream.Send(&pb.SubscribeResponse{Response: &pb.SubscribeResponse_SyncResponse{SyncResponse: true}})
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

func TestDeviceThatLacksPathsIsAskedForLess(t *testing.T) {
	server := grpc.NewServer()
	pb.RegisterGNMIServer(server, basicDevice{})
	listener, err := transport.Listen("127.0.0.1:0", transport.Security{})
	testkit.Must(t, err)
	testkit.Start(t, func(ctx context.Context) error { return transport.Serve(ctx, server, listener) })
	conn, err := transport.Dial(listener.Addr().String(), "")
	testkit.Must(t, err)
	defer conn.Close()

	db := ted.New()
	testkit.Start(t, New(db, []Target{{Name: "r1", Conn: conn}}, 100*time.Millisecond, slog.New(slog.DiscardHandler)).Run)
	testkit.Eventually(t, "it is synchronised", func() bool { return db.Sources()[0].Synced })
}
