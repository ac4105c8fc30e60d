package lab

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/blueprint"
)

// request is what a lab command asks of the supervisor, in JSON on its socket.
type request struct {
	Exec *execRequest
	Link *linkRequest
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
// on out whether the lab is ready, and then serves the lab commands until ctx
// ends or its folder is removed. It lives in the lab's user namespace, which they
// cannot enter.
func Supervise(ctx context.Context, options Options, in io.Reader, out io.Writer) error {
	l, listener, err := startSupervised(ctx, options, in)
	if err != nil {
		return errors.Join(err, answer(out, reply{}, err))
	}
	go func() {
		for conn, err := listener.AcceptUnix(); err == nil; conn, err = listener.AcceptUnix() {
			go l.serve(conn)
		}
	}()
	// If the answer finds no reader, nobody knows that the lab is there.
	for err = answer(out, reply{Caveats: l.Caveats()}, nil); err == nil && ctx.Err() == nil && l.claim.intact(); {
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	listener.SetUnlinkOnClose(false) // The name may be another lab's by now.
	return errors.Join(err, listener.Close(), l.Close())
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
	if err = errors.Join(err, options.Folder.recordPID("supervisor", os.Getpid())); err != nil {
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

// serve answers one request, and closes conn.
func (l *Lab) serve(conn *net.UnixConn) {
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
	case r.Link != nil:
		err = l.SetLink(r.Link.A, r.Link.B, r.Link.Up)
	case r.Exec != nil:
		result.Status, err = l.exec(r.Exec, streams, decoder)
	}
	_, _ = answer(conn, result, err), conn.Close() // The caller may be gone.
}
