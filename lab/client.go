package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
)

// Host returns a loomway command that will be able to run a lab, and is asked to
// stop when ctx ends. If it has to simulate, it is given --simulate, and the
// second result says why.
func Host(ctx context.Context, executable string, simulate bool, args ...string) (command *exec.Cmd, simulated string) {
	command = exec.CommandContext(ctx, executable, args...)
	command.SysProcAttr = detached(0)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	if simulate {
		simulated = "--simulate was given"
	} else if err := empower(ctx, command); err != nil {
		simulated = "namespaces cannot be had here (" + err.Error() + ")"
	}
	if simulated != "" {
		command.Args = append(command.Args, "--simulate")
	}
	return command, simulated
}

// Up starts a lab under a supervisor that outlives us, and returns once it is
// ready, with what the user should know of it.
func (f Folder) Up(ctx context.Context, executable string, documents []*api.Document, simulate bool) (caveats []string, err error) {
	input, err := proto.Marshal(&api.ApplyRequest{Documents: documents})
	if err != nil {
		return nil, err
	}
	starting, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abandon)()
	command, simulated := Host(starting, executable, simulate, "lab", "supervise", "--dir", string(f))
	command.Stdin, command.Dir = bytes.NewReader(input), "/"
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	answer, err := await(output)
	if err != nil {
		_ = command.Wait() // It has told us why it ends.
		return nil, err
	}
	if simulated != "" {
		caveats = []string{"The routers are simulated and carry no packets, because " + simulated + "."}
	}
	return append(caveats, answer.Caveats...), nil
}

// UsageError is a request that the lab cannot make sense of.
type UsageError struct{ error }

func await(from io.Reader) (reply, error) {
	var answer reply
	switch err := json.NewDecoder(from).Decode(&answer); {
	case err != nil:
		return answer, fmt.Errorf("the lab's supervisor gave no answer: %w", err)
	case answer.Misuse:
		return answer, UsageError{errors.New(answer.Error)}
	case answer.Error != "":
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

// call sends a request, then any signals, and waits for the answer.
func (f Folder) call(r request, signals <-chan os.Signal) (reply, error) {
	conn, err := f.dial()
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		return reply{}, fmt.Errorf("no lab is up in %s", f)
	} else if err != nil {
		return reply{}, fmt.Errorf("cannot reach the lab in %s: %w", f, errors.Unwrap(err))
	}
	defer conn.Close()
	// Our standard streams go along, for a command to use as its own.
	if _, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(0, 1, 2), nil); err != nil {
		return reply{}, err
	}
	encoder := json.NewEncoder(conn)
	if err := encoder.Encode(r); err != nil {
		return reply{}, err
	}
	answered := make(chan struct{})
	defer close(answered)
	go func() {
		for {
			select {
			case <-answered:
				return
			case signal := <-signals:
				_ = encoder.Encode(signal) // If the supervisor is gone, so is the command.
			}
		}
	}()
	return await(conn)
}

// Exec runs a command on a node with our streams, folder and environment, passes
// the signals on to it, and returns its exit status.
func (f Folder) Exec(node, program string, args []string, signals <-chan os.Signal) (int, error) {
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	answer, err := f.call(request{Exec: &execRequest{Node: node, Program: program, Args: args, Dir: dir, Env: os.Environ()}}, signals)
	return answer.Status, err
}

// SetLink cuts or restores the links between two nodes.
func (f Folder) SetLink(a, b string, up bool) error {
	_, err := f.call(request{Link: &linkRequest{a, b, up}}, nil)
	return err
}
