package paths

import (
	"fmt"
	"net/netip"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/te"
)

// selector is the part of a Path's match that does not depend on its ends.
func selector(spec *api.Path) te.Match {
	protocol, _ := te.ParseProtocol(spec.Match.GetProtocol()) // It has been validated.
	return te.Match{
		Protocol: protocol, DestinationPort: uint16(spec.Match.GetPort()),
		DSCP: uint8(spec.Match.GetDscp()), HasDSCP: spec.Match != nil && spec.Match.Dscp != nil,
	}
}

// matchOf returns the traffic that the Path steers from its first end.
func matchOf(graph *te.Graph, spec *api.Path) (te.Match, error) {
	sources, err := prefixesOf(graph, spec.From)
	if err != nil {
		return te.Match{}, err
	}
	destinations, err := prefixesOf(graph, spec.To)
	if err != nil {
		return te.Match{}, err
	}
	match := selector(spec)
	for _, match.Source = range sources {
		for _, match.Destination = range destinations {
			if match.Source.Addr().Is4() == match.Destination.Addr().Is4() {
				return match, nil
			}
		}
	}
	return te.Match{}, fmt.Errorf("%s and %s have no IP version in common", spec.From, spec.To)
}

// prefixesOf returns what an end may stand for.
func prefixesOf(graph *te.Graph, end string) ([]netip.Prefix, error) {
	if prefix, err := te.ParsePrefix(end); err == nil {
		return []netip.Prefix{prefix}, nil
	}
	node, ok := graph.NodeNamed(end)
	if !ok {
		return nil, fmt.Errorf("there is no node named %q", end)
	}
	if len(graph.Nodes[node].Addresses) == 0 {
		return nil, fmt.Errorf("%s has no address to match traffic by", end)
	}
	var prefixes []netip.Prefix
	for _, address := range graph.Nodes[node].Addresses {
		prefixes = append(prefixes, te.Only(address))
	}
	return prefixes, nil
}

// claim is traffic that a Path wants, in one direction. Until the ends are
// known, they are compared by name and the match has no prefixes.
type claim struct {
	path  string
	ends  [2]string
	match te.Match
}

func claimsOf(graph *te.Graph, spec *api.Path) []claim {
	if spec == nil {
		return nil
	}
	match, err := matchOf(graph, spec)
	if err != nil {
		match = selector(spec)
	}
	claims := []claim{{spec.Name, [2]string{spec.From, spec.To}, match}}
	if spec.Bidirectional {
		claims = append(claims, claim{spec.Name, [2]string{spec.To, spec.From}, match.Reversed()})
	}
	return claims
}

func (c claim) ties(other claim) bool {
	return c.match.Ties(other.match) || c.ends == other.ends && c.match == other.match
}

// Admit refuses a Path that wants some of another's traffic and is exactly as
// specific, since neither could win.
func (App) Admit(graph *te.Graph, incoming, stored []*api.Document) error {
	var claims []claim
	for _, document := range stored {
		claims = append(claims, claimsOf(graph, document.GetPath())...)
	}
	for i, document := range incoming {
		wanted := claimsOf(graph, document.GetPath())
		for _, c := range wanted {
			for _, other := range claims {
				if c.ties(other) {
					return &api.FieldError{Document: i, Field: "match", Cause: fmt.Sprintf(
						"path %q already matches traffic from %s to %s, and is exactly as specific: make one of them more so", other.path, c.ends[0], c.ends[1])}
				}
			}
		}
		claims = append(claims, wanted...)
	}
	return nil
}
