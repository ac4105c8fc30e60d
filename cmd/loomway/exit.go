package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/controller/manifest"
	"github.com/loomway/loomway/lab"
)

// The exit statuses.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitInfeasible = 3
)

// exitError ends the program with a status. An empty message prints nothing.
type exitError struct {
	status  int
	message string
}

func (e *exitError) Error() string { return e.message }

func usagef(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Sprintf(format, args...)}
}

// verdict turns a command's error into an exit status and one line.
func verdict(ctx context.Context, err error) (exit int, message string) {
	if err == nil {
		return 0, ""
	}
	if e, ok := errors.AsType[*exitError](err); ok {
		return e.status, e.message
	}
	if ctx.Err() != nil {
		return exitFailed, "interrupted"
	}
	_, badFile := errors.AsType[*manifest.Error](err)
	_, badRequest := errors.AsType[lab.UsageError](err)
	exit, message = exitFailed, strings.ReplaceAll(status.Convert(err).Message(), "\n", "; ")
	badAddress := errors.Is(err, transport.ErrExposed) || errors.Is(err, transport.ErrAddress)
	if badFile || badRequest || badAddress || status.Code(err) == codes.InvalidArgument {
		exit = exitUsage
	}
	return exit, message
}
