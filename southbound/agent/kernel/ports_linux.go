package kernel

import (
	"context"
	"errors"
	"math"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/loomway/loomway/southbound/agent"
)

func (*dataplane) Ports() ([]agent.Port, error) {
	links, err := dump(netlink.LinkList)
	if err != nil {
		return nil, err
	}
	addresses, err := dump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return nil, err
	}
	shaped, err := shapedRates()
	if err != nil {
		return nil, err
	}
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return nil, err
	}
	defer tool.Close()

	var ports []agent.Port
	for _, link := range links {
		attrs := link.Attrs()
		port := agent.Port{Name: attrs.Name, Index: uint32(attrs.Index), Up: IsUp(attrs), Speed: shaped[attrs.Index]}
		if megabits, err := tool.CmdGet(&ethtool.EthtoolCmd{}, attrs.Name); port.Speed == 0 && err == nil && megabits != math.MaxUint32 {
			port.Speed = float64(megabits) * 1e6
		}
		if stats := attrs.Statistics; stats != nil {
			port.In, port.Out = agent.Count{Packets: stats.RxPackets, Octets: stats.RxBytes}, agent.Count{Packets: stats.TxPackets, Octets: stats.TxBytes}
		}
		for _, address := range addresses {
			if address.LinkIndex == attrs.Index {
				port.Addresses = append(port.Addresses, prefixOf(address.IPNet, 0))
			}
		}
		ports = append(ports, port)
	}
	return ports, nil
}

// IsUp reports whether a link can carry packets.
func IsUp(link *netlink.LinkAttrs) bool {
	// The carrier falls at once; the operational state may lag it by a second.
	const all = unix.IFF_UP | unix.IFF_LOWER_UP | unix.IFF_RUNNING
	return link.RawFlags&all == all
}

// shapedRates returns, by interface, the bit/s that its root qdisc allows. That
// is its real speed: a veth claims 10 Gbit/s whatever it is shaped to.
func shapedRates() (map[int]float64, error) {
	qdiscs, err := dump(func() ([]netlink.Qdisc, error) { return netlink.QdiscList(nil) })
	rates := map[int]float64{}
	for _, qdisc := range qdiscs {
		if qdisc.Attrs().Parent != netlink.HANDLE_ROOT {
			continue
		}
		switch q := qdisc.(type) {
		case *netlink.Tbf:
			rates[q.LinkIndex] = float64(q.Rate) * 8
		case *netlink.Netem:
			rates[q.LinkIndex] = float64(q.Rate64) * 8
		}
	}
	return rates, err
}

func (*dataplane) WatchPorts(ctx context.Context, changed func()) error {
	updates := make(chan netlink.LinkUpdate)
	if err := netlink.LinkSubscribe(updates, ctx.Done()); err != nil {
		return err
	}
	changed() // Something may have happened before the subscription began.
	for range updates {
		changed()
	}
	if ctx.Err() == nil {
		return errors.New("the kernel stopped reporting link changes")
	}
	return nil
}
