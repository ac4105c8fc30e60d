package lab

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/blueprint"
)

// request is what a lab command asks of the supervisor, in JSON on its socket.
type request struct {
	Exec *execRequest
	Link *linkRequest
	Down bool
}

type execRequest struct {
	Node, Program, Dir string
	Args, Env          []string
}

type linkRequest struct {
	A, B string
	Up   bool
}

type reply struct {
	Error   string
	Misuse  bool
	Status  int
	Caveats []string
}

func answer(to io.Writer, r reply, err error) error {
	if err != nil {
		_, r.Misuse = errors.AsType[UsageError](err)
		r.Error = err.Error()
	}
	return json.NewEncoder(to).Encode(r)
}

// Supervise is the other side of Folder.Up. It reads the documents from in, says
// on out whether the lab is ready, and then serves the lab commands until it is
// told to stop or ctx ends. It lives in the lab's user namespace, which they
// cannot enter.
func Supervise(ctx context.Context, options Options, in io.Reader, out io.Writer) error {
	l, listener, err := startSupervised(ctx, options, in)
	if err != nil {
		return errors.Join(err, answer(out, reply{}, err))
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if answer(out, reply{Caveats: l.Caveats()}, nil) != nil {
		stop() // Nobody would know that the lab is there.
	}
	leaving := make(chan *net.UnixConn, 1)
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			break
		}
		go func() {
			if l.serve(conn) {
				leaving <- conn
				stop()
			}
		}()
	}
	err = l.Close()
	select {
	case conn := <-leaving:
		return answer(conn, reply{}, err) // Our exit closes it.
	default:
		return err
	}
}

func startSupervised(ctx context.Context, options Options, in io.Reader) (*Lab, *net.UnixListener, error) {
	var documents api.ApplyRequest
	data, err := io.ReadAll(in)
	if err == nil {
		err = proto.Unmarshal(data, &documents)
	}
	if err == nil {
		options.Plan, err = blueprint.New(documents.Documents)
	}
	if err != nil {
		return nil, nil, err
	}
	options.Log = slog.New(slog.NewTextHandler(appender(options.Folder.file("lab.log")), nil))
	l, err := Start(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: options.Folder.file("control")})
	if err != nil {
		return nil, nil, errors.Join(err, l.Close())
	}
	return l, listener, nil
}

// appender writes to a file in a folder that may not be there yet, or any more.
type appender string

func (a appender) Write(line []byte) (int, error) {
	file, err := os.OpenFile(string(a), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(line)
	return n, errors.Join(err, file.Close())
}

// serve answers one request and closes conn, unless it is to take the lab down.
func (l *Lab) serve(conn *net.UnixConn) (down bool) {
	streams, err := receiveStreams(conn)
	defer closeAll(streams)
	var r request
	decoder := json.NewDecoder(conn)
	if err == nil {
		err = decoder.Decode(&r)
	}
	var result reply
	switch {
	case err != nil:
	case r.Down:
		return true
	case r.Link != nil:
		if _, err = l.options.Plan.Between(r.Link.A, r.Link.B); err != nil {
			err = UsageError{err}
		} else {
			err = l.SetLink(r.Link.A, r.Link.B, r.Link.Up)
		}
	case r.Exec != nil:
		result.Status, err = l.exec(r.Exec, streams, decoder)
	}
	_, _ = answer(conn, result, err), conn.Close() // The caller may be gone.
	return false
}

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
