package packets

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"
)

// Send carries so many bytes by TCP to a port on another node, and returns once
// all have arrived.
func (f *Fabric) Send(ctx context.Context, from, to int, port uint16, size int64) error {
	address := netip.AddrPortFrom(f.plan.Nodes[to].Addresses[0], port).String()
	var listener net.Listener
	var sender net.Conn
	if err := f.namespaces[to].do(func() (err error) { listener, err = net.Listen("tcp", address); return err }); err != nil {
		return err
	}
	defer listener.Close()
	if err := f.namespaces[from].do(func() (err error) { sender, err = new(net.Dialer).DialContext(ctx, "tcp", address); return err }); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _, _ = sender.Close(), listener.Close() })
	group.Go(func() error {
		_, err := io.CopyN(sender, zeros{}, size)
		return err
	})
	group.Go(func() error {
		receiver, err := listener.Accept()
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = receiver.Close() })
		if got, err := io.CopyN(io.Discard, receiver, size); err != nil {
			return fmt.Errorf("%d of %d bytes reached %s: %w", got, size, address, err)
		}
		return nil
	})
	return group.Wait()
}

type zeros struct{}

func (zeros) Read(buffer []byte) (int, error) {
	clear(buffer)
	return len(buffer), nil
}

// Flood sends UDP to a port on another node at a rate in bit/s, until ctx ends.
func (f *Fabric) Flood(ctx context.Context, from, to int, port uint16, rate float64) error {
	const payload, headers = 1400, 42
	address := net.UDPAddrFromAddrPort(netip.AddrPortFrom(f.plan.Nodes[to].Addresses[0], port))
	var sink, sender *net.UDPConn
	// The sink reads nothing. It is there so that no ICMP error comes back.
	if err := f.namespaces[to].do(func() (err error) { sink, err = net.ListenUDP("udp", address); return err }); err != nil {
		return err
	}
	defer sink.Close()
	if err := f.namespaces[from].do(func() (err error) { sender, err = net.DialUDP("udp", nil, address); return err }); err != nil {
		return err
	}
	defer sender.Close()
	datagram, gap := make([]byte, payload), time.Duration((payload+headers)*8/rate*float64(time.Second))
	for due := time.Now(); ctx.Err() == nil; due = due.Add(gap) {
		if early := time.Until(due); early > 0 {
			time.Sleep(max(early, time.Millisecond))
		} else if -early > queueTime {
			due = time.Now() // Catching up on a long stall would only overflow the queue.
		}
		if _, err := sender.Write(datagram); err != nil {
			return err
		}
	}
	return nil
}
