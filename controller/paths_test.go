package controller_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/te"
)

const (
	direct = "installed a r1 r2 b"
	byR3   = "installed a r1 r3 r2 b"
	byR4   = "installed a r1 r4 r2 b"
)

func path(name, rest string) string {
	return fmt.Sprintf("{kind: Path, name: %s, from: a, to: b, %s}", name, rest)
}

func TestObjectives(t *testing.T) {
	scenario(t, func(h *harness) {
		for rest, want := range map[string]string{
			"": byR3, "objective: igp": direct, "objective: te": byR3, "objective: delay": byR4,
			"objective: igp, bandwidth: 51M": byR3, "objective: delay, bandwidth: 201M": byR3, "bandwidth: 401M": "waiting",
		} {
			h.apply(path("p", rest))
			h.expect("p", want)
		}
	})
}

func TestReservationsWaitForRoom(t *testing.T) {
	scenario(t, func(h *harness) {
		var applies sync.WaitGroup
		for port := 1; port <= 8; port++ {
			documents := h.documents(path(fmt.Sprint("p", port), fmt.Sprintf("bandwidth: 100M, match: {port: %d}", port)))
			applies.Go(func() {
				if _, err := h.Apply(h.Context(), &api.ApplyRequest{Documents: documents}); err != nil {
					h.Error(err)
				}
			})
		}
		applies.Wait()
		h.pass(time.Minute)
		testkit.Equal(h, "paths that fit in 400 and 200", len(h.steering()), 6)
		all, err := h.List(h.Context(), &api.ListRequest{})
		testkit.Must(h, err)
		testkit.Says(h, all.Objects[6].Reason, "limited by r1 → r2, which has 50Mbps available")

		h.remove(all.Objects[0].Key().Name)
		testkit.Equal(h, "the two that waited", []string{h.get(all.Objects[6].Key().Name).State, h.get(all.Objects[7].Key().Name).State},
			[]string{api.StateInstalled, api.StateWaiting})
	})
}

func TestEqualMatchesAreRefusedWhole(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("first", "bidirectional: true"))
		testkit.Says(h, h.try(path("fine", "match: {dscp: 0}")+"\n---\n{kind: Path, name: back, from: 10.0.0.2, to: a}"),
			`documents[1].match: path "first" already matches`)
		testkit.Equal(h, "flows", len(h.steering()), 2)
		h.apply(path("fine", "match: {dscp: 0}"))
		testkit.Equal(h, "flows", len(h.steering()), 3)
	})
}

func TestLostLinkMovesOnlyWhatCrossesIt(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("wide", "") + "\n---\n" + path("quick", "objective: delay, match: {protocol: udp}"))
		h.set(func() { h.cut[h.port("r3", "r2")] = true })
		h.expect("wide", byR4)
		testkit.Equal(h, "moves", h.events(api.EventMoved), []string{"the link r3 → r2 is down"})

		h.set(func() { clear(h.cut) })
		h.pass(hold - sampling)
		h.expect("wide", byR4)
		h.pass(2 * sampling)
		h.expect("wide", byR3)

		h.set(func() { h.cut[h.port("b", "r2")] = true })
		h.expect("wide", "waiting")
		testkit.Equal(h, "flows", len(h.steering()), 0)
		h.set(func() { clear(h.cut) })
		h.expect("wide", byR3)
	})
}

func TestCongestionMustBeForeignLargeAndLasting(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", "bidirectional: true"))
		link := h.port("r2", "r3")
		h.set(func() { h.sending["10.0.0.1>10.0.0.2"] = 400e6 })
		h.pass(time.Minute)
		h.set(func() { clear(h.sending); h.foreign[link] = 230e6 })
		h.pass(time.Minute)
		for range 20 {
			h.set(func() { h.foreign[link] = 400e6 })
			h.pass(hold / 2)
			h.set(func() { h.foreign[link] = 0 })
			h.pass(hold / 4)
		}
		h.expect("p", byR3)

		h.set(func() { h.foreign[link] = 300e6 })
		h.pass(time.Minute)
		h.expect("p", byR4)
		testkit.Equal(h, "moves", h.events(api.EventMoved), []string{"r2 → r3 has 100Mbps available, and the new route 200Mbps"})
	})
}

func TestTwoBusyPathsDoNotChaseEachOther(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", "") + "\n---\n{kind: Path, name: q, from: a, to: c}")
		h.set(func() {
			h.sending["10.0.0.1>10.0.0.2"], h.sending["10.0.0.1>10.0.0.3"] = 150e6, 150e6
			h.foreign[h.port("r1", "r3")] = 100e6
		})
		h.pass(time.Minute)
		testkit.Equal(h, "moves", len(h.events(api.EventMoved)), 1)
	})
}

func TestShortestPathMovesOnlyWhenItsReservationIsSqueezed(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", "objective: igp, bandwidth: 20M"))
		h.set(func() { h.foreign[h.port("r1", "r2")] = 25e6 })
		h.pass(time.Minute)
		h.expect("p", direct)
		h.set(func() { h.foreign[h.port("r1", "r2")] = 45e6 })
		h.pass(time.Minute)
		h.expect("p", byR3)
	})
}

func TestShortestPathDoesNotFlapAroundItsReservation(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", "objective: igp, bandwidth: 20M"))
		for range 10 {
			for _, load := range []float64{29.5e6, 30.5e6} {
				h.set(func() { h.foreign[h.port("r1", "r2")] = load })
				h.pass(2 * hold)
			}
		}
		if moves := h.events(api.EventMoved); len(moves) != 1 {
			h.Errorf("it moved %d times", len(moves))
		}
	})
}

func TestWatchTellsWhatIsAndWhatChanges(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", ""))
		stream, err := h.Watch(h.Context(), &api.WatchRequest{Filter: &api.Reference{Kind: api.KindPath, Name: "p"}})
		testkit.Must(h, err)
		next := func() *api.WatchResponse {
			change, err := stream.Recv()
			testkit.Must(h, err)
			return change
		}
		testkit.Equal(h, "first", next().GetObject().GetState(), api.StateInstalled)
		testkit.Equal(h, "second", next().GetSynced(), true)
		h.apply(path("other", "match: {port: 1}"))
		h.set(func() { h.cut[h.port("r3", "r2")] = true })
		h.remove("p")
		testkit.Equal(h, "third", next().GetEvent().GetMessage(), "now a → r1 → r4 → r2 → b")
		for change := next(); change.GetDeleted() == nil; change = next() {
			testkit.Equal(h, "object", change.GetObject().Key().Name, "p")
		}
	})
}

func TestUncountedPathDoesNotFleeItself(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", ""))
		h.set(func() { h.blind, h.sending["10.0.0.1>10.0.0.2"] = true, 400e6 })
		h.pass(time.Minute)
		testkit.Equal(h, "moves", len(h.events(api.EventMoved)), 0)
		testkit.Says(h, h.get("p").Reason, "no router counts its traffic")
	})
}

func TestDeclaringWhatWasLearntDisturbsNothing(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", "bandwidth: 300M"))
		h.set(func() { h.sending["10.0.0.1>10.0.0.2"] = 290e6 })
		h.apply(network)
		h.apply(path("q", "match: {port: 1}"))
		h.remove("test")
		h.pass(time.Minute)
		testkit.Equal(h, "events", []int{len(h.events(api.StatePlanned)), len(h.events(api.EventMoved)), len(h.events(api.StateWaiting))}, []int{2, 0, 0})
	})
}

func TestRouterThatCannotBeProgrammedIsAvoided(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("old", ""))
		h.apply(`{kind: Network, name: extra, nodes: [{name: r9}],
  links: [{from: r1, to: r9, bandwidth: 1G, used: 1}, {from: r9, to: r2, bandwidth: 1G, used: 1}]}`)
		h.apply(path("new", "match: {port: 1}") + "\n---\n" + nodes + "\n---\n" + app("app", 1))
		h.pass(time.Minute)
		h.expect("old", byR3)
		h.expect("new", byR3)
		h.expect("app", "installed far near")
	})
}

func TestAddressIsFoundByItsPrefix(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply("{kind: Path, name: known, from: a, to: 10.4.0.7, bandwidth: 100M}\n---\n{kind: Path, name: unknown, from: a, to: 10.5.0.7}")
		h.expect("known", "installed a r1 r4 10.4.0.7")
		testkit.Equal(h, "the last hop, which delivers", h.steering()[0].Hops[1], te.Hop{Device: "r4"})
		testkit.Says(h, h.get("unknown").Reason, "no host has the address 10.5.0.7, and no router advertises it")

		h.apply("{kind: ComputeNode, name: named, address: 10.4.0.7, cpu: {dmips: 1}}")
		h.pass(time.Minute)
		h.expect("named", "ready")
		testkit.Equal(h, "plans", len(h.events(api.StatePlanned))+len(h.events(api.EventMoved)), 1)
	})
}

func TestStreamDoesNotBlockItsOwnReservation(t *testing.T) {
	scenario(t, func(h *harness) {
		h.set(func() { h.foreign[h.port("r1", "r2")] = 30e6 })
		h.apply(path("p", "objective: igp, bandwidth: 30M"))
		h.expect("p", byR3)
		h.remove("p")

		// Load all along the IGP's route, from end to end, is its own.
		h.set(func() { h.foreign[h.port("a", "r1")], h.foreign[h.port("r2", "b")] = 30e6, 30e6 })
		h.apply(path("p", "objective: igp, bandwidth: 30M"))
		h.expect("p", direct)
	})
}
