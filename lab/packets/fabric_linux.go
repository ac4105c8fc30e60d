package packets

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os/exec"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/southbound/agent/kernel"
	"github.com/loomway/loomway/te"
)

// Fabric is the namespaces and links of one lab.
type Fabric struct {
	plan       *blueprint.Blueprint
	namespaces []*namespace
	// indexes holds each port's interface index.
	indexes    []int
	lacksNetem bool

	changed  chan struct{}
	closing  chan struct{}
	watchers sync.WaitGroup
}

// Build makes the lab, without routes. It needs CAP_SYS_ADMIN and
// CAP_NET_ADMIN, if only in a user namespace.
func Build(plan *blueprint.Blueprint) (*Fabric, error) {
	f := &Fabric{plan: plan, changed: make(chan struct{}, 1), closing: make(chan struct{})}
	err := f.build()
	for _, n := range f.namespaces {
		if err == nil {
			err = f.watch(n)
		}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// LacksDelay reports that links have a delay which the kernel cannot emulate.
func (f *Fabric) LacksDelay() bool { return f.lacksNetem }

// Close removes the lab, and ends every process in it.
func (f *Fabric) Close() {
	close(f.closing)
	f.watchers.Wait()
	for tries := 0; killInhabitants(f.namespaces) > 0 && tries < 100; tries++ {
		time.Sleep(10 * time.Millisecond)
	}
	for _, n := range f.namespaces {
		n.close()
	}
}

// Start starts a command on a node.
func (f *Fabric) Start(node int, command *exec.Cmd) error {
	return f.namespaces[node].do(command.Start)
}

func (f *Fabric) watch(n *namespace) error {
	updates := make(chan netlink.LinkUpdate)
	if err := n.do(func() error { return netlink.LinkSubscribe(updates, f.closing) }); err != nil {
		return err
	}
	f.watchers.Go(func() {
		for range updates {
			select {
			case f.changed <- struct{}{}:
			default:
			}
		}
	})
	return nil
}

// Changed signals that a port may have gone up or down, by anyone's hand.
func (f *Fabric) Changed() <-chan struct{} { return f.changed }

func (f *Fabric) handle(port int) *netlink.Handle {
	return f.namespaces[f.plan.Ports[port].Node].netlink
}

// SetPort raises or lowers one end of a link.
func (f *Fabric) SetPort(port int, up bool) error {
	if up {
		return f.handle(port).LinkSetUp(device(f.indexes[port]))
	}
	return f.handle(port).LinkSetDown(device(f.indexes[port]))
}

// Port reports whether a port is up, and the octets that it has sent.
func (f *Fabric) Port(port int) (up bool, sent uint64) {
	link, err := f.handle(port).LinkByIndex(f.indexes[port])
	if err != nil {
		return false, 0 // Someone has deleted it.
	}
	return kernel.IsUp(link.Attrs()), link.Attrs().Statistics.TxBytes
}

// Route makes these the IGP's routes.
func (f *Fabric) Route(routes blueprint.Routes) error {
	var err error
	for node, table := range routes {
		if failed := f.routeNode(node, maps.Clone(table)); failed != nil {
			err = errors.Join(err, fmt.Errorf("routing on %s: %w", f.plan.Nodes[node].Name, failed))
		}
	}
	return err
}

// routeNode compares with the kernel, which drops routes when their link falls.
func (f *Fabric) routeNode(node int, missing map[netip.Addr]int) error {
	handle := f.namespaces[node].netlink
	present, err := handle.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Protocol: unix.RTPROT_ISIS}, netlink.RT_FILTER_PROTOCOL)
	for _, route := range present {
		destination, _ := netip.AddrFromSlice(route.Dst.IP)
		if port, wanted := missing[destination.Unmap()]; !wanted {
			err = errors.Join(err, handle.RouteDel(&netlink.Route{Dst: route.Dst, Protocol: route.Protocol}))
		} else if f.indexes[port] == route.LinkIndex {
			delete(missing, destination.Unmap())
		}
	}
	for destination, port := range missing {
		err = errors.Join(err, handle.RouteReplace(&netlink.Route{
			Protocol: unix.RTPROT_ISIS, Dst: kernel.IPNet(te.Only(destination)), LinkIndex: f.indexes[port],
			Gw:  te.SameFamily(f.plan.Ports[blueprint.Peer(port)].Addrs(), destination).AsSlice(),
			Src: te.SameFamily(f.plan.Nodes[node].Addresses, destination).AsSlice(),
		}))
	}
	return err
}
