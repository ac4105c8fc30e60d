package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

const (
	lockFile = "lock"
	// createdMark says that the folder itself is ours to remove.
	createdMark = "created"
	// stopTimeout is how long a lab gets to remove itself.
	stopTimeout = time.Minute
)

// claim is a lock on a folder, which lasts as long as the process. So whoever
// can take it knows that no lab is there, not even one starting or stopping.
type claim struct {
	folder Folder
	// fd is never closed. An os.File would be, once it was collected.
	fd int
}

func (f Folder) openLock(flags int) (claim, error) {
	fd, err := syscall.Open(f.file(lockFile), syscall.O_RDWR|syscall.O_CLOEXEC|flags, 0o600)
	if err != nil {
		return claim{}, &fs.PathError{Op: "open", Path: f.file(lockFile), Err: err}
	}
	return claim{f, fd}, nil
}

// take takes the lock, or else returns the process that has it.
func (c claim) take() (taken bool, holder int) {
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(uintptr(c.fd), syscall.F_SETLK, &lock) == nil {
		return true, 0
	}
	_ = syscall.FcntlFlock(uintptr(c.fd), syscall.F_GETLK, &lock) // It leaves the id at zero if it fails.
	return false, int(lock.Pid)
}

// claim makes the folder ours, and clears what a killed lab left in it.
func (f Folder) claim() (claim, error) {
	_, missing := os.Stat(string(f))
	if err := os.MkdirAll(f.file(""), 0o700); err != nil {
		return claim{}, err
	}
	if missing != nil {
		if err := writeFile(f.file(createdMark), nil); err != nil {
			return claim{}, err
		}
	}
	c, err := f.openLock(syscall.O_CREAT)
	if err != nil {
		return c, err
	}
	if taken, _ := c.take(); !taken {
		return c, fmt.Errorf("a lab is already up in %s", f)
	}
	entries, err := os.ReadDir(f.file(""))
	for _, entry := range entries {
		if entry.Name() != lockFile && entry.Name() != createdMark {
			err = errors.Join(err, os.RemoveAll(f.file(entry.Name())))
		}
	}
	return c, err
}

// intact reports whether the folder is still the one that was claimed.
func (c claim) intact() bool {
	var held, there syscall.Stat_t
	return syscall.Fstat(c.fd, &held) == nil && syscall.Stat(c.folder.file(lockFile), &there) == nil && held.Ino == there.Ino
}

// clear removes the lab's files.
func (c claim) clear() error {
	if !c.intact() {
		return nil
	}
	f := c.folder
	_, unmarked := os.Stat(f.file(createdMark))
	err := os.Remove(f.socket())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err = errors.Join(err, os.RemoveAll(f.file(""))); unmarked == nil {
		_ = os.Remove(string(f)) // It stays if the user has put files in it.
	}
	return err
}

// Down removes the lab, or what a killed one left. With none, it does nothing.
func (f Folder) Down() error {
	c, err := f.openLock(0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	taken, supervisor := c.take()
	if !taken && supervisor > 0 {
		if err := syscall.Kill(supervisor, syscall.SIGTERM); errors.Is(err, syscall.EPERM) {
			return fmt.Errorf("the lab in %s is another user's", f)
		}
	}
	for deadline := time.Now().Add(stopTimeout); !taken; taken, _ = c.take() {
		if time.Now().After(deadline) {
			return fmt.Errorf("the lab's supervisor, process %d, has not stopped after %s", supervisor, stopTimeout)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return c.clear()
}
