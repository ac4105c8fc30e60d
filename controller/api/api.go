// Package api is the controller's gRPC API, version 1. Most of it is generated
// from the files under proto/ by .ci/generate.
package api

import (
	"strings"

	"google.golang.org/protobuf/proto"
)

// The kinds of document.
const (
	KindNetwork     = "Network"
	KindComputeNode = "ComputeNode"
	KindApplication = "Application"
	KindPath        = "Path"
)

// Kinds lists the kinds of document.
func Kinds() []string { return []string{KindNetwork, KindComputeNode, KindApplication, KindPath} }

// The states of an object.
const (
	// StateWaiting cannot be met yet, for the object's Reason.
	StateWaiting = "waiting"
	// StatePlanned is booked, but not confirmed on every router.
	StatePlanned = "planned"
	// StateInstalled has been read back from every router.
	StateInstalled = "installed"
	// StateFinished has run, and holds nothing.
	StateFinished = "finished"

	StateReady    = "ready"
	StateLost     = "lost"
	StateDeclared = "declared"
)

// The types of event, beside those named for the state that an object entered.
const (
	EventMoved   = "moved"
	EventFrozen  = "frozen"
	EventResumed = "resumed"
)

// Key is a Reference that can be compared.
type Key struct{ Kind, Name string }

// String gives the key as in "path/backup".
func (k Key) String() string { return strings.ToLower(k.Kind) + "/" + k.Name }

// Reference converts the key for the wire.
func (k Key) Reference() *Reference { return &Reference{Kind: k.Kind, Name: k.Name} }

// Key converts the reference, which may be nil.
func (r *Reference) Key() Key { return Key{r.GetKind(), r.GetName()} }

// Selects reports whether the reference, used as a filter, lets the key pass.
func (r *Reference) Selects(key Key) bool {
	return (r.GetKind() == "" || r.GetKind() == key.Kind) && (r.GetName() == "" || r.GetName() == key.Name)
}

// Spec is the body of a document: a Network, ComputeNode, Application or Path.
type Spec interface {
	proto.Message
	GetName() string
}

// Spec returns the document's body, or nil if it has none.
func (d *Document) Spec() Spec {
	switch kind := d.GetKind().(type) {
	case *Document_Network:
		return kind.Network
	case *Document_ComputeNode:
		return kind.ComputeNode
	case *Document_Application:
		return kind.Application
	case *Document_Path:
		return kind.Path
	}
	return nil
}

// Key identifies the document.
func (d *Document) Key() Key {
	spec := d.Spec()
	if spec == nil {
		return Key{}
	}
	return Key{string(spec.ProtoReflect().Descriptor().Name()), spec.GetName()}
}

// Key identifies the object.
func (o *Object) Key() Key { return o.GetDocument().Key() }

// HasCurrentPlan reports whether the object has a plan made since its last edit.
func (o *Object) HasCurrentPlan() bool {
	return o.GetPlan() != nil && o.GetPlan().GetRevision() == o.GetRevision()
}
