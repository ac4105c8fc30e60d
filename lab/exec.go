package lab

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"
)

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func receiveStreams(conn *net.UnixConn) ([]*os.File, error) {
	const streams = 3
	control := make([]byte, syscall.CmsgSpace(4*streams))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	var files []*os.File
	for _, message := range messages {
		descriptors, _ := syscall.ParseUnixRights(&message)
		for _, fd := range descriptors {
			files = append(files, os.NewFile(uintptr(fd), "stream"))
		}
	}
	if len(files) != streams {
		err = errors.Join(err, errors.New("the request came without its standard streams"))
	}
	return files, err
}

// exec runs a command, passing on the caller's signals. It dies with the caller.
func (l *Lab) exec(r *execRequest, streams []*os.File, signals *json.Decoder) (status int, err error) {
	node, err := l.options.Plan.Find(r.Node)
	if err != nil {
		return 0, UsageError{err}
	}
	f, ok := l.fabric.(realFabric)
	if !ok {
		return 0, errors.New("the nodes of this lab are simulated, and cannot run commands")
	}
	command := &exec.Cmd{
		Path: r.Program, Args: r.Args, Dir: r.Dir, Env: r.Env,
		Stdin: streams[0], Stdout: streams[1], Stderr: streams[2], SysProcAttr: detached(syscall.SIGKILL),
	}
	if err := f.Start(node, command); err != nil {
		return 0, err
	}
	running, ended := context.WithCancel(context.Background())
	go func() {
		for gone := false; !gone; {
			var signal syscall.Signal
			if gone = signals.Decode(&signal) != nil; gone {
				signal = syscall.SIGKILL
			}
			if running.Err() == nil {
				_ = syscall.Kill(-command.Process.Pid, signal) // It may just have ended.
			}
		}
	}()
	_ = command.Wait() // Its status says how it went.
	ended()
	if wait, _ := command.ProcessState.Sys().(syscall.WaitStatus); wait.Signaled() {
		return 128 + int(wait.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}
