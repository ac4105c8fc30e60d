package intent

import (
	"fmt"
	"net/netip"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
	"github.com/loomway/loomway/te/ted"
	"github.com/loomway/loomway/te/unit"
)

func validateNetwork(spec *api.Network) error {
	names := map[string]bool{}
	for i, node := range spec.Nodes {
		if names[node.Name] {
			return faultAt(fmt.Sprintf("nodes[%d].name", i), "there is already a node named %q", node.Name)
		}
		names[node.Name] = true
		if err := checkAddress(fmt.Sprintf("nodes[%d].address", i), node.Address); err != nil {
			return err
		}
	}
	for i, link := range spec.Links {
		if link.From == link.To {
			return faultAt(fmt.Sprintf("links[%d].to", i), "the link joins %q to itself", link.To)
		}
		if link.Bandwidth != nil && link.Used > link.GetBandwidth() {
			return faultAt(fmt.Sprintf("links[%d].used", i), "%s is more than the link's bandwidth of %s",
				unit.Bandwidth.Format(link.Used), unit.Bandwidth.Format(link.GetBandwidth()))
		}
	}
	return nil
}

// CheckNetworks checks that the incoming networks agree with each other and
// with the stored ones, and link only nodes that one of them names or that are
// known otherwise. A fault is an *api.FieldError.
func CheckNetworks(incoming, stored []*api.Document, known func(node string) bool) error {
	hosts := hostTable{map[string]netip.Addr{}, map[netip.Addr]string{}}
	for _, document := range stored {
		_ = hosts.add(document.GetNetwork()) // These agreed when they were stored.
	}
	for i, document := range incoming {
		if err := hosts.add(document.GetNetwork()); err != nil {
			return inDocument(i, err)
		}
	}
	for i, document := range incoming {
		for j, link := range document.GetNetwork().GetLinks() {
			for _, end := range [][2]string{{"from", link.From}, {"to", link.To}} {
				if _, named := hosts.addresses[end[1]]; !named && !known(end[1]) {
					return inDocument(i, faultAt(fmt.Sprintf("links[%d].%s", j, end[0]), "there is no node named %q", end[1]))
				}
			}
		}
	}
	return nil
}

type hostTable struct {
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
}

func (t hostTable) add(network *api.Network) error {
	for i, node := range network.GetNodes() {
		address, had := Address(node.Address), t.addresses[node.Name]
		if !address.IsValid() {
			t.addresses[node.Name] = had
			continue
		}
		field := fmt.Sprintf("nodes[%d].address", i)
		if had.IsValid() && had != address {
			return faultAt(field, "another Network gives %s the address %s", node.Name, had)
		}
		if other, taken := t.names[address]; taken && other != node.Name {
			return faultAt(field, "%s is already the address of %s", address, other)
		}
		t.addresses[node.Name], t.names[address] = address, node.Name
	}
	return nil
}

// Declared gathers what the documents say of the topology.
func Declared(documents []*api.Document) *ted.Declared {
	declared := &ted.Declared{}
	seen := map[netip.Addr]bool{}
	mention := func(name string, address netip.Addr) {
		if address.IsValid() && !seen[address] {
			seen[address] = true
			declared.Mentioned = append(declared.Mentioned, ted.DeclaredNode{Name: name, Address: address})
		}
	}
	// Compute nodes go first, since they have a name for their address.
	for _, document := range documents {
		mention(document.GetComputeNode().GetName(), Address(document.GetComputeNode().GetAddress()))
	}
	for _, document := range documents {
		for _, node := range document.GetNetwork().GetNodes() {
			declared.Nodes = append(declared.Nodes, ted.DeclaredNode{Name: node.Name, Address: Address(node.Address)})
		}
		for _, link := range document.GetNetwork().GetLinks() {
			declared.Links = append(declared.Links, declaredLink(link))
		}
		for _, text := range addressesIn(document) {
			if prefix, err := te.ParsePrefix(text); err == nil && prefix.IsSingleIP() {
				mention("", prefix.Addr())
			}
		}
	}
	return declared
}

func declaredLink(link *api.Network_Link) ted.DeclaredLink {
	declared := ted.DeclaredLink{
		From: link.From, To: link.To, FromInterface: link.FromInterface, ToInterface: link.ToInterface, Used: link.Used,
		Attributes: ted.Attributes{Bandwidth: link.Bandwidth, Metric: link.Metric, TEMetric: link.TeMetric},
	}
	if link.Delay != nil {
		declared.Delay = new(unit.Seconds(link.GetDelay()))
	}
	return declared
}

func addressesIn(document *api.Document) []string {
	if path := document.GetPath(); path != nil {
		return []string{path.From, path.To}
	}
	var addresses []string
	for _, input := range document.GetApplication().GetInputs() {
		addresses = append(addresses, input.Address)
	}
	for _, dataset := range document.GetApplication().GetDatasets() {
		addresses = append(addresses, dataset.Addresses...)
	}
	for _, output := range document.GetApplication().GetOutputs() {
		addresses = append(addresses, output.Address)
	}
	return addresses
}
