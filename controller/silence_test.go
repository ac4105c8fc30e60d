package controller_test

import (
	"testing"
	"time"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/testkit"
)

func TestInstalledMeansConfirmed(t *testing.T) {
	scenario(t, func(h *harness) {
		h.set(func() { h.stuck = true })
		h.apply(path("p", ""))
		h.expect("p", "planned a r1 r3 r2 b")
		testkit.Says(h, h.get("p").Reason, "a router is stuck")
		h.set(func() { h.stuck = false; h.changed <- struct{}{} })
		h.expect("p", byR3)
	})
}

func TestSilentRouterKeepsItsPathsAndGetsNoNewOnes(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("old", ""))
		h.set(func() { h.muted["r3"] = true })
		h.pass(time.Minute)
		h.apply(path("new", "match: {port: 1}"))
		h.expect("old", byR3)
		h.expect("new", byR4)
	})
}

func TestMassSilenceFreezes(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", ""))
		h.set(func() { h.muted["r1"], h.muted["r2"], h.muted["r3"] = true, true, true })
		h.pass(time.Minute)
		h.set(func() { h.cut[h.port("r3", "r2")] = true })
		h.expect("p", byR3)
		testkit.Equal(h, "freezes", h.events(api.EventFrozen), []string{"3 of 4 routers are silent"})
		h.set(func() { clear(h.muted) })
		h.expect("p", byR4)
	})
}

func TestRestartMovesNothingEvenWhileLinkStateIsLate(t *testing.T) {
	scenario(t, func(h *harness) {
		h.set(func() { h.foreign[h.port("r1", "r3")] = 210e6 })
		h.apply(path("p", "bandwidth: 10M"))
		h.set(func() { h.foreign[h.port("r1", "r3")] = 190e6 })
		before := h.steering()

		h.set(func() { h.muted["peer"], h.steered = true, nil })
		h.restart()
		h.pass(time.Minute)
		testkit.Equal(h, "flows", h.steering(), before)
		h.set(func() { clear(h.muted) })
		h.pass(time.Minute)
		h.expect("p", byR4)
		testkit.Equal(h, "plans", len(h.events(api.StatePlanned))+len(h.events(api.EventMoved)), 1)
	})
}

func TestDeadAgentElsewhereDelaysNoRepairAfterARestart(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", ""))
		h.stop()
		h.muted["r4"], h.cut[h.port("r3", "r2")] = true, true
		h.start()
		h.pass(time.Minute)
		h.expect("p", direct)
	})
}

func TestSilentTailDoesNotCostAReservationItsRepair(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", "bandwidth: 10M"))
		h.set(func() { h.muted["r2"] = true })
		h.pass(time.Minute)
		h.set(func() { h.cut[h.port("r1", "r3")] = true })
		h.expect("p", direct)
	})
}

func TestBrokenHopsGiveWayToTheIGPWhileTheRepairIsStalled(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", ""))
		h.set(func() { h.muted["r4"], h.cut[h.port("r1", "r2")], h.cut[h.port("r3", "r4")] = true, true, true })
		h.pass(time.Minute)
		h.set(func() { h.cut[h.port("r3", "r2")] = true })
		h.expect("p", "planned a r1 r4 r2 b")
		h.restart()
		h.pass(time.Minute)
		testkit.Says(h, h.get("p").Reason, "r4 is silent, so the traffic is left to the IGP")
		testkit.Equal(h, "flows", len(h.steering()), 0)

		h.set(func() { clear(h.cut) })
		h.expect("p", byR3)
		testkit.Equal(h, "flows", len(h.steering()), 1)
	})
}

func TestRepairKeepsTheHopThatASilentRouterHas(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(path("p", ""))
		h.set(func() { h.muted["r1"] = true })
		h.pass(time.Minute)
		h.set(func() { h.cut[h.port("r3", "r2")] = true })
		h.expect("p", "installed a r1 r3 r4 r2 b")
	})
}
