// Package agent makes a dataplane a managed router. It serves the dataplane's
// interfaces over gNMI, and takes OpenConfig policy forwarding by gNMI Set.
//
// The agent keeps no state of its own: every answer is read from the dataplane,
// so stopping or restarting it changes no forwarding.
package agent

import (
	"context"
	"net/netip"
	"sync"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/southbound/openconfig"
)

// Dataplane forwards packets. It is safe for concurrent use, except that the
// agent never overlaps Program with itself or with Rules.
type Dataplane interface {
	Ports() ([]Port, error)
	// WatchPorts calls changed whenever a port may have, until ctx ends.
	WatchPorts(ctx context.Context, changed func()) error
	// Rules reads back the rules in force.
	Rules() ([]openconfig.Rule, error)
	// Counters returns what each rule has matched, by sequence number, with
	// the octets counted as ports count them.
	Counters() (map[uint32]Count, error)
	// Program makes these the rules. One whose action alone changes is switched
	// atomically. After an error, some changes may have been made.
	Program(rules []openconfig.Rule) error
}

// Port is an interface.
type Port struct {
	Name      string
	Index     uint32
	Up        bool
	Addresses []netip.Prefix
	// Speed is in bit/s, and zero when unknown.
	Speed   float64
	In, Out Count
}

// Count is an amount of traffic.
type Count struct{ Packets, Octets uint64 }

// server is the gNMI service of one dataplane.
type server struct {
	gnmi.UnimplementedGNMIServer
	plane Dataplane
	// programming keeps a transaction from being seen, or joined, half done.
	programming sync.Mutex
}

// Register adds gNMI for the dataplane to a gRPC server.
func Register(registrar grpc.ServiceRegistrar, plane Dataplane) {
	gnmi.RegisterGNMIServer(registrar, &server{plane: plane})
}

var encodings = []gnmi.Encoding{gnmi.Encoding_JSON, gnmi.Encoding_JSON_IETF, gnmi.Encoding_PROTO}

// Capabilities implements gNMI.
func (*server) Capabilities(context.Context, *gnmi.CapabilityRequest) (*gnmi.CapabilityResponse, error) {
	version, _ := proto.GetExtension(gnmi.File_github_com_openconfig_gnmi_proto_gnmi_gnmi_proto.Options(), gnmi.E_GnmiService).(string)
	response := &gnmi.CapabilityResponse{SupportedEncodings: encodings, GNMIVersion: version}
	for _, name := range []string{"interfaces", "if-ethernet", "if-ip", "network-instance", "policy-forwarding"} {
		response.SupportedModels = append(response.SupportedModels, &gnmi.ModelData{Name: "openconfig-" + name, Organization: "OpenConfig working group"})
	}
	return response, nil
}
