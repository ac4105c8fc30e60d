package packets

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// namespace is a network namespace, with a thread that stays in it. Sockets and
// processes made on that thread belong to the namespace.
type namespace struct {
	calls   chan func()
	closed  chan struct{}
	file    netns.NsHandle
	netlink *netlink.Handle
}

func newNamespace() (*namespace, error) {
	n := &namespace{calls: make(chan func()), closed: make(chan struct{}), file: netns.None()}
	locked := make(chan struct{})
	go n.serve(locked)
	<-locked
	err := n.do(func() (err error) {
		if n.file, err = netns.New(); err != nil {
			return fmt.Errorf("making a network namespace: %w", err)
		}
		n.netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE)
		return err
	})
	if err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

// serve never unlocks its thread, so that Go ends it and does not reuse it.
func (n *namespace) serve(locked chan struct{}) {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() {
		// The main thread cannot end, and stands for the process. Hold it until
		// another has taken the job.
		go n.serve(locked)
		<-locked
		runtime.UnlockOSThread()
		return
	}
	close(locked)
	for {
		select {
		case call := <-n.calls:
			call()
		case <-n.closed:
			return
		}
	}
}

func (n *namespace) do(call func() error) error {
	result := make(chan error)
	select {
	case n.calls <- func() { result <- call() }:
		return <-result
	case <-n.closed:
		return errors.New("the lab is closed")
	}
}

// set writes settings under /proc/sys/net, in order, as pairs of name and value.
func (n *namespace) set(settings ...[2]string) error {
	return n.do(func() error {
		for _, setting := range settings {
			if err := os.WriteFile("/proc/sys/net/"+setting[0], []byte(setting[1]), 0); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n *namespace) close() {
	if n.netlink != nil {
		n.netlink.Close()
	}
	_ = n.file.Close() // Nothing was written to it.
	close(n.closed)
}

// killInhabitants ends the processes in the namespaces, such as daemons that a
// user's command left, which would keep them alive. It returns how many it found.
func killInhabitants(namespaces []*namespace) int {
	ours := map[[2]uint64]bool{}
	var stat unix.Stat_t
	for _, n := range namespaces {
		if unix.Fstat(int(n.file), &stat) == nil {
			ours[[2]uint64{stat.Dev, stat.Ino}] = true
		}
	}
	found := 0
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		pid, _ := strconv.Atoi(filepath.Base(process))
		if unix.Stat(process+"/ns/net", &stat) == nil && ours[[2]uint64{stat.Dev, stat.Ino}] && unix.Kill(pid, unix.SIGKILL) == nil {
			found++
		}
	}
	return found
}
