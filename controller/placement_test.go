package controller_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/testkit"
)

// For scan, near costs 0.8 + 3 s and far 2 + 1 s. Only near can run note.
const (
	nodes = `
{kind: ComputeNode, name: near, gpu: {flops: 1T}, cpu: {dmips: 1000, slots: 4}}
---
{kind: ComputeNode, name: far, gpu: {flops: 3T}}`
	application = `{kind: Application, name: %s, weights: {r: %d},
  inputs: [{name: video, address: 10.0.0.1, size: 100MB}],
  tasks: [{name: scan, type: gpu, work: 3e12, reads: [video]}, {name: note, type: cpu, reads: [video]}]}`
)

func app(name string, r int) string { return fmt.Sprintf(application, name, r) }

func (h *harness) register() {
	for _, document := range h.documents(nodes) {
		_, err := h.Register(h.Context(), &api.RegisterRequest{Node: document.GetComputeNode()})
		testkit.Must(h, err)
		h.set(func() { h.beating[document.Key().Name] = true })
	}
}

func TestApplicationsQueueForSlots(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(app("first", 1))
		testkit.Says(h, h.get("first").Reason, "task scan needs a gpu node, and there is none")
		h.apply(nodes + "\n---\n" + app("second", 1) + "\n---\n" + app("third", 1))
		h.expect("first", "installed far near")
		h.expect("second", "installed near near")
		testkit.Says(h, h.get("third").Reason, "near has no free slot; far has no free slot")

		testkit.Equal(h, "cpu slots held", h.get("near").Held[0].Count, 2)

		_, err := h.Finish(h.Context(), &api.FinishRequest{Application: "first"})
		testkit.Must(h, err)
		h.restart()
		h.expect("first", "finished")
		h.expect("third", "installed far near")
		ports := map[string]bool{}
		for _, steering := range h.steering() {
			ports[fmt.Sprint(steering.Match.Destination, steering.Match.DestinationPort)] = true
		}
		testkit.Equal(h, "ports for three transfers", len(ports), 3)
	})
}

func TestRaisingRMovesATaskTowardItsInput(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(nodes + "\n---\n" + app("app", 1))
		preview, err := h.Preview(h.Context(), &api.PreviewRequest{Documents: h.documents(app("app", 2))})
		testkit.Must(h, err)
		testkit.Equal(h, "preview", preview.Objects[0].Plan.Placement.Tasks[0].Node, "near")
		h.expect("app", "installed far near")
		h.apply(app("app", 2))
		h.expect("app", "installed near near")
	})
}

func TestCongestionMovesTheRouteAndThenTheTask(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(nodes + "\n---\n" + app("app", 1))
		h.set(func() { h.foreign[h.port("r1", "r3")] = 100e6 })
		h.pass(time.Minute)
		testkit.Equal(h, "moves for 3% gained", len(h.events(api.EventMoved)), 0)

		h.apply("{kind: ComputeNode, name: near, gpu: {flops: 0.5T}, cpu: {dmips: 1000}}")
		port := h.get("app").Plan.Placement.Transfers[0].Port
		h.set(func() { h.foreign[h.port("r1", "r3")] = 390e6 })
		h.pass(time.Minute)
		transfer := h.get("app").Plan.Placement.Transfers[0]
		testkit.Equal(h, "transfer", []any{transfer.Path, transfer.Port}, []any{[]string{"a", "r1", "r4", "r2", "far"}, port})

		h.set(func() { h.foreign[h.port("r1", "r4")] = 200e6 })
		h.pass(time.Minute)
		h.expect("app", "installed near near")
		testkit.Equal(h, "moves", h.events(api.EventMoved), []string{
			"r1 → r3 has 10Mbps available, and the new route 200Mbps",
			"scan costs 17s on far (in 16s, compute 1s, out 0s), and 6.8s on near",
		})
	})
}

func TestLostNodeStaysLostAcrossARestart(t *testing.T) {
	scenario(t, func(h *harness) {
		h.register()
		h.apply(app("app", 0))
		h.pass(time.Minute)
		h.expect("app", "installed far near")

		h.set(func() { h.beating["far"] = false })
		h.pass(nodeTimeout + sampling)
		h.expect("app", "installed near near")
		h.restart()
		h.pass(time.Minute)
		h.expect("far", "lost")
		testkit.Equal(h, "moves", h.events(api.EventMoved), []string{"far stopped sending heartbeats"})

		h.set(func() { h.beating["far"] = true })
		h.pass(time.Minute)
		h.expect("app", "installed far near")
	})
}

func TestCutOffNodeLosesItsTasksAtOnce(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(nodes + "\n---\n" + app("app", 1))
		h.set(func() { h.cut[h.port("far", "r2")] = true })
		h.expect("app", "installed near near")
		h.expect("far", "waiting")
	})
}

func TestOurOwnIsolationLosesNoNode(t *testing.T) {
	scenario(t, func(h *harness) {
		h.register()
		h.apply(app("app", 1))
		h.set(func() { clear(h.beating); h.muted = map[string]bool{"r1": true, "r2": true, "r3": true, "r4": true} })
		h.pass(time.Minute)
		h.set(func() { clear(h.muted) })
		h.pass(time.Second)
		h.expect("app", "installed far near")
		testkit.Equal(h, "losses", len(h.events(api.StateLost)), 0)
	})
}

func TestMovedTaskKeepsItsOldFlowUntilTheNewIsIn(t *testing.T) {
	scenario(t, func(h *harness) {
		h.apply(nodes + "\n---\n" + app("app", 1))
		h.set(func() { h.stuck = true })
		h.apply("{kind: ComputeNode, name: far, address: 10.0.0.3, gpu: {flops: 3T}}")
		testkit.Equal(h, "address", h.get("app").Plan.Placement.Tasks[0].Address, "10.0.0.3")
		testkit.Equal(h, "flows", len(h.steering()), 3)
		h.set(func() { h.stuck = false })
		h.pass(time.Second)
		testkit.Equal(h, "flows", len(h.steering()), 2)
	})
}
