package packets

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/southbound/agent/kernel"
	"github.com/loomway/loomway/te"
)

const (
	// A shaper may send burstTime's worth at once, which rides out late timers,
	// and queues queueTime's worth.
	burstTime = 4 * time.Millisecond
	queueTime = 25 * time.Millisecond
	frameSize = 1514

	loopbackIndex = 1
)

func (f *Fabric) build() error {
	for _, node := range f.plan.Nodes {
		n, err := newNamespace()
		if err != nil {
			return err
		}
		f.namespaces = append(f.namespaces, n)
		if err := f.configureNode(n, node); err != nil {
			return fmt.Errorf("setting up %s: %w", node.Name, err)
		}
	}
	for i := 0; i < len(f.plan.Ports); i += 2 {
		near, far := f.plan.Ports[i], f.plan.Ports[blueprint.Peer(i)]
		if err := f.connect(near, far); err != nil {
			return fmt.Errorf("linking %s and %s: %w", f.plan.Nodes[near.Node].Name, f.plan.Nodes[far.Node].Name, err)
		}
	}
	return nil
}

func (f *Fabric) configureNode(n *namespace, node blueprint.Node) error {
	forwarding := "1"
	if node.Host {
		forwarding = "0"
	}
	// Replies may come back another way than the routes would send them.
	err := n.set([2]string{"ipv4/conf/all/rp_filter", "0"}, [2]string{"ipv4/conf/default/rp_filter", "0"}, [2]string{"ipv4/ip_forward", forwarding})
	if err != nil {
		return err
	}
	if f.plan.HasIPv6 {
		err = n.set(
			[2]string{"ipv6/conf/all/forwarding", forwarding}, [2]string{"ipv6/conf/all/keep_addr_on_down", "1"},
			[2]string{"ipv6/conf/all/accept_dad", "0"}, [2]string{"ipv6/conf/default/accept_dad", "0"})
	} else if err = n.set([2]string{"ipv6/conf/default/disable_ipv6", "1"}); errors.Is(err, fs.ErrNotExist) {
		err = nil // A kernel without IPv6 is as quiet as we want it.
	}
	if err != nil {
		return err
	}
	var prefixes []netip.Prefix
	for _, address := range node.Addresses {
		prefixes = append(prefixes, te.Only(address))
	}
	return raise(n, loopbackIndex, prefixes)
}

func (f *Fabric) connect(near, far blueprint.Port) error {
	// The kernel is slow to report the carrier of a veth whose ends have equal
	// indexes. The peer gets a low one, so ask for a high one.
	const highIndex = 100000
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: near.Interface, Index: highIndex + len(f.indexes), TxQLen: -1})
	veth.PeerName, veth.PeerNamespace = far.Interface, netlink.NsFd(f.namespaces[far.Node].file)
	if err := f.namespaces[near.Node].netlink.LinkAdd(veth); err != nil {
		return fmt.Errorf("making a veth: %w", err)
	}
	for _, port := range []blueprint.Port{near, far} {
		n := f.namespaces[port.Node]
		link, err := n.netlink.LinkByName(port.Interface)
		if err != nil {
			return err
		}
		index := link.Attrs().Index
		f.indexes = append(f.indexes, index)
		if err := f.shape(n, index, port); err != nil {
			return fmt.Errorf("shaping: %w", err)
		}
		if err := raise(n, index, port.Addresses); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fabric) shape(n *namespace, index int, port blueprint.Port) error {
	rate := port.Bandwidth / 8
	bytesIn := func(d time.Duration, least float64) uint32 {
		return uint32(min(max(rate*d.Seconds(), least), math.MaxInt32/2))
	}
	burst, root := bytesIn(burstTime, 2*frameSize), netlink.MakeHandle(1, 0)
	err := n.netlink.QdiscAdd(&netlink.Tbf{
		QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Handle: root, Parent: netlink.HANDLE_ROOT},
		Rate:       uint64(rate), Buffer: netlink.Xmittime(uint64(rate), burst), Limit: burst + bytesIn(queueTime, 20*frameSize),
	})
	if err != nil || port.Delay == 0 {
		return err
	}
	// As the shaper's queue, netem has to hold what is in flight too.
	err = n.netlink.QdiscAdd(netlink.NewNetem(
		netlink.QdiscAttrs{LinkIndex: index, Handle: netlink.MakeHandle(2, 0), Parent: root + 1},
		netlink.NetemQdiscAttrs{Latency: uint32(port.Delay.Microseconds()), Limit: bytesIn(queueTime+port.Delay, 100*frameSize) / frameSize}))
	if errors.Is(err, unix.ENOENT) {
		f.lacksNetem, err = true, nil
	}
	return err
}

func device(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}

func raise(n *namespace, index int, addresses []netip.Prefix) error {
	for _, prefix := range addresses {
		if err := n.netlink.AddrAdd(device(index), &netlink.Addr{IPNet: kernel.IPNet(prefix), Flags: unix.IFA_F_NODAD}); err != nil {
			return fmt.Errorf("adding %s: %w", prefix, err)
		}
	}
	return n.netlink.LinkSetUp(device(index))
}
