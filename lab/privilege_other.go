//go:build !linux

package lab

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"github.com/loomway/loomway/lab/blueprint"
)

var errNotLinux = errors.New("only Linux has network namespaces")

func buildReal(*blueprint.Blueprint) (fabric, error) { return nil, errNotLinux }

// detached keeps the terminal's signals from a child.
func detached(syscall.Signal) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Probe says why no real lab can be built.
func Probe() error { return errNotLinux }

func empower(context.Context, *exec.Cmd) error { return errNotLinux }
