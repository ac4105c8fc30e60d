package lab

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/lab/packets"
)

func buildReal(plan *blueprint.Blueprint) (fabric, error) {
	f, err := packets.Build(plan)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// detached keeps the terminal's signals from a child, and sends it a signal of
// its own if we die.
func detached(onOurDeath syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: onOurDeath}
}

// Probe builds and removes a lab of one shaped link. Some systems grant a
// namespace and no power in it, so nothing less would tell.
func Probe() error {
	plan, err := blueprint.New([]*api.Document{{Kind: &api.Document_Network{Network: &api.Network{
		Nodes: []*api.Network_Node{{Name: "a"}, {Name: "b"}}, Links: []*api.Network_Link{{From: "a", To: "b", Bandwidth: new(1e6)}},
	}}}})
	if err != nil {
		return err
	}
	f, err := buildReal(plan)
	if err == nil {
		f.Close()
	}
	return err
}

// empower sets a command up to be able to build a real lab: as it is, or as
// root of a user namespace. The error says why neither works. A Go program
// cannot enter a user namespace once it runs, so each try is a process.
func empower(ctx context.Context, command *exec.Cmd) (err error) {
	for _, inUserNamespace := range []bool{false, true} {
		attributes := *command.SysProcAttr
		if inUserNamespace {
			attributes.Cloneflags = syscall.CLONE_NEWUSER
			attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Geteuid(), Size: 1}}
			attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getegid(), Size: 1}}
		} else if os.Geteuid() != 0 {
			continue
		}
		probe := exec.CommandContext(ctx, command.Path, "lab", "probe")
		probe.SysProcAttr = &attributes
		var said []byte
		if said, err = probe.CombinedOutput(); err == nil {
			command.SysProcAttr = &attributes
			return nil
		}
		if len(said) > 0 {
			err = errors.New(string(bytes.TrimPrefix(lastLine(said), []byte("loomway: "))))
		} else if errors.Is(err, syscall.ENOSPC) {
			err = errors.New("user.max_user_namespaces allows no more")
		} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errors.New("user namespaces are not allowed: " + errno.Error())
		}
	}
	return err
}
