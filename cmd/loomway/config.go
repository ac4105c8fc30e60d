package main

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"time"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/controller/manifest"
	"github.com/loomway/loomway/southbound/bgpls"
	"github.com/loomway/loomway/te/unit"
)

const (
	defaultData        = "loomway-state"
	defaultInterval    = time.Second
	defaultThreshold   = 0.2
	defaultNodeTimeout = 5 * time.Second
	shortestHold       = 2 * time.Second
	bgpPort            = 179
)

// loadConfig reads the file, if one is named. Its paths are relative to it.
func loadConfig(file string) (*api.Config, error) {
	config := &api.Config{}
	if file == "" {
		return config, nil
	}
	if err := manifest.LoadConfig(file, config, func() error { return checkConfig(config) }); err != nil {
		return nil, err
	}
	paths := []*string{&config.Data}
	if config.Tls != nil {
		paths = append(paths, &config.Tls.Cert, &config.Tls.Key)
	}
	for _, target := range config.Gnmi.GetTargets() {
		paths = append(paths, &target.Ca)
	}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(file), *path)
		}
	}
	return config, nil
}

func checkConfig(config *api.Config) error {
	seen := map[string]bool{}
	for i, peer := range bgpPeers(config.Bgp) {
		field := fmt.Sprintf("bgp.peers[%d]", i)
		if seen[peer.Name()] {
			return &api.FieldError{Field: field, Cause: peer.Name() + " is given twice"}
		}
		if seen[peer.Name()] = true; peer.Passive && config.Bgp.Listen == "" {
			return &api.FieldError{Field: field, Cause: "a passive peer needs bgp.listen"}
		}
	}
	if _, _, err := net.SplitHostPort(config.Bgp.GetListen()); config.Bgp.GetListen() != "" && err != nil {
		return &api.FieldError{Field: "bgp.listen", Cause: fmt.Sprintf("%q is not HOST:PORT", config.Bgp.Listen)}
	}
	addresses := [][2]string{{"listen", config.Listen}, {"http", config.Http}}
	clear(seen)
	for i, target := range config.Gnmi.GetTargets() {
		field := fmt.Sprintf("gnmi.targets[%d]", i)
		if seen[target.Name] {
			return &api.FieldError{Field: field + ".name", Cause: target.Name + " is given twice"}
		}
		seen[target.Name], addresses = true, append(addresses, [2]string{field + ".address", target.Address})
	}
	for _, setting := range addresses {
		if err := transport.Check(setting[1]); setting[1] != "" && err != nil {
			return &api.FieldError{Field: setting[0], Cause: err.Error()}
		}
	}
	return nil
}

func bgpPeers(config *api.Config_Bgp) []bgpls.Peer {
	var peers []bgpls.Peer
	for _, peer := range config.GetPeers() {
		address := netip.AddrPortFrom(intent.Address(peer.Address), uint16(cmp.Or(peer.Port, bgpPort)))
		peers = append(peers, bgpls.Peer{Address: address, AS: peer.As, Passive: peer.Passive})
	}
	return peers
}

// timing is the configuration's times and threshold, with their defaults.
type timing struct {
	interval, hold, nodeTimeout, warmUp time.Duration
	threshold                           float64
}

func timingOf(config *api.Config) timing {
	t := timing{
		interval:    cmp.Or(unit.Seconds(config.Gnmi.GetInterval()), defaultInterval),
		nodeTimeout: cmp.Or(unit.Seconds(config.GetNodeTimeout()), defaultNodeTimeout),
		threshold:   defaultThreshold,
	}
	// One odd sample must not be enough to move anything.
	t.hold, t.warmUp = max(shortestHold, 2*t.interval), 3*time.Second+2*t.interval
	if moves := config.Moves; moves != nil {
		t.threshold = *cmp.Or(moves.Threshold, &t.threshold)
		t.hold = unit.Seconds(*cmp.Or(moves.Hold, new(t.hold.Seconds())))
	}
	return t
}
