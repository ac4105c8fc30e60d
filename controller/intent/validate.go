// Package intent checks users' documents, and converts them to the types that
// planning works on. The converters take only documents that passed Validate.
package intent

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/loomway/loomway/compute"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// Validate checks each document by itself, and that no two are the same object.
// A fault is an *api.FieldError.
func Validate(documents []*api.Document) error {
	seen := map[api.Key]bool{}
	for i, document := range documents {
		err := validate(document)
		if key := document.Key(); err == nil && seen[key] {
			err = faultAt("name", "%s is given twice", key)
		}
		if err != nil {
			return inDocument(i, err)
		}
		seen[document.Key()] = true
	}
	return nil
}

func inDocument(index int, err error) error {
	if fault, ok := errors.AsType[*api.FieldError](err); ok {
		fault.Document = index
	}
	return err
}

func validate(document *api.Document) error {
	if document.Spec() == nil {
		return faultAt("", "holds no network, computeNode, application or path")
	}
	if err := CheckFields(document.Spec()); err != nil {
		return err
	}
	switch spec := document.Spec().(type) {
	case *api.Network:
		return validateNetwork(spec)
	case *api.ComputeNode:
		if spec.Cpu == nil && spec.Gpu == nil {
			return faultAt("", "a ComputeNode needs cpu or gpu")
		}
		return checkAddress("address", spec.Address)
	case *api.Application:
		return validateApplication(spec)
	case *api.Path:
		return validatePath(spec)
	}
	return nil
}

// Address reads an address of a valid document. An absent one is not valid.
func Address(text string) netip.Addr {
	address, _ := netip.ParseAddr(text)
	return address.Unmap()
}

func checkAddress(field, text string) error {
	address := Address(text)
	switch {
	case text == "":
		return nil
	case strings.Contains(text, "/"):
		return faultAt(field, "%q is a prefix: give the address alone", text)
	case !address.IsValid() || address.Zone() != "":
		return faultAt(field, "%q is no IP address", text)
	case address.IsUnspecified() || address.IsMulticast():
		return faultAt(field, "%s is no host's address", text)
	}
	return nil
}

func validateApplication(spec *api.Application) error {
	for i, input := range spec.Inputs {
		if err := checkAddress(fmt.Sprintf("inputs[%d].address", i), input.Address); err != nil {
			return err
		}
	}
	for i, dataset := range spec.Datasets {
		for j, address := range dataset.Addresses {
			field := fmt.Sprintf("datasets[%d].addresses[%d]", i, j)
			if address == "" {
				return faultAt(field, "is empty")
			}
			if err := checkAddress(field, address); err != nil {
				return err
			}
		}
	}
	for i, output := range spec.Outputs {
		if err := checkAddress(fmt.Sprintf("outputs[%d].address", i), output.Address); err != nil {
			return err
		}
	}
	_, err := Split(spec)
	if fault, ok := errors.AsType[*compute.FieldError](err); ok {
		return faultAt(fault.Field, "%s", fault.Cause)
	}
	return err
}

func validatePath(spec *api.Path) error {
	var prefixes []netip.Prefix
	for _, end := range [][2]string{{"from", spec.From}, {"to", spec.To}} {
		prefix, err := te.ParsePrefix(end[1])
		if err == nil {
			prefixes = append(prefixes, prefix)
			if prefix.IsSingleIP() {
				if err := checkAddress(end[0], prefix.Addr().String()); err != nil {
					return err
				}
			}
		} else if strings.Count(end[1], ".") >= 2 && strings.Trim(end[1], "0123456789./:") == "" || strings.Contains(end[1], "::") {
			return faultAt(end[0], "%q is no address or prefix", end[1])
		}
	}
	if spec.From == spec.To || len(prefixes) == 2 && prefixes[0] == prefixes[1] {
		return faultAt("to", "is the same as from")
	}
	if len(prefixes) == 2 && prefixes[0].Addr().Is4() != prefixes[1].Addr().Is4() {
		return faultAt("to", "is not of the same IP version as from")
	}
	protocol, err := te.ParseProtocol(spec.Match.GetProtocol())
	if err != nil {
		return faultAt("match.protocol", "%v", err)
	}
	if spec.Match.GetPort() != 0 && !protocol.HasPorts() {
		return faultAt("match.port", "protocol %s has no ports", protocol)
	}
	return nil
}
