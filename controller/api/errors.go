package api

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// FieldError is a fault in one of a request's documents.
type FieldError struct {
	// Document is its index in the request.
	Document int
	// Field is as in "tasks[2].reads[0]", or empty for the whole document.
	Field string
	Cause string
}

func (e *FieldError) path() string {
	return strings.TrimSuffix(fmt.Sprintf("documents[%d].%s", e.Document, e.Field), ".")
}

func (e *FieldError) Error() string { return e.path() + ": " + e.Cause }

// GRPCStatus lets the error cross gRPC with its parts intact.
func (e *FieldError) GRPCStatus() *status.Status {
	plain := status.New(codes.InvalidArgument, e.Error())
	detailed, err := plain.WithDetails(&errdetails.BadRequest{
		FieldViolations: []*errdetails.BadRequest_FieldViolation{{Field: e.path(), Description: e.Cause}},
	})
	if err != nil {
		return plain
	}
	return detailed
}

// AsFieldError finds a FieldError in err, be it local or from a call.
func AsFieldError(err error) (*FieldError, bool) {
	if fault, ok := errors.AsType[*FieldError](err); ok {
		return fault, true
	}
	for _, detail := range status.Convert(err).Details() {
		request, _ := detail.(*errdetails.BadRequest)
		for _, violation := range request.GetFieldViolations() {
			index, field, _ := strings.Cut(strings.TrimPrefix(violation.GetField(), "documents["), "]")
			if document, err := strconv.Atoi(index); err == nil {
				return &FieldError{document, strings.TrimPrefix(field, "."), violation.GetDescription()}, true
			}
		}
	}
	return nil, false
}
