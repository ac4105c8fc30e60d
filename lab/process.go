package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
)

// process runs loomway until it ends or ctx does, with NAME.log and NAME.pid in
// the lab's folder. The error says how it ended.
func (l *Lab) process(ctx context.Context, name string, start func(*exec.Cmd) error, args ...string) error {
	logFile := l.options.Folder.file(name + ".log")
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.CommandContext(ctx, l.options.Executable, args...)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, detached(syscall.SIGKILL)

	// The child is tied to the thread that starts it, which has to outlive it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := start(command); err != nil {
		return err
	}
	if err := l.options.Folder.recordPID(name, command.Process.Pid); err != nil {
		l.options.Log.Warn("cannot record a process id", "error", err)
	}
	_ = command.Wait() // Its state and its last words say more.
	if l.claim.intact() {
		_ = os.Remove(l.options.Folder.file(name + ".pid")) // The id may be another's soon.
	}
	said, _ := os.ReadFile(logFile)
	return fmt.Errorf("%s: %s", command.ProcessState, lastLine(said))
}

func (f Folder) recordPID(name string, pid int) error {
	return writeFile(f.file(name+".pid"), []byte(strconv.Itoa(pid)+"\n"))
}

func lastLine(text []byte) []byte {
	text = bytes.TrimSpace(text)
	return text[bytes.LastIndexByte(text, '\n')+1:]
}
