// Package demo tells Loomway's story on a lab: a VR service is placed, a link
// fills up, and a node is lost. It drives the controller only through its API,
// and checks what it claims.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/manifest"
	"github.com/loomway/loomway/lab"
	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/te/unit"
)

//go:embed vr.yaml
var scenario []byte

// The parts that the scenario's nodes play.
const (
	cloudNode                  = "cloud"
	floodFrom, floodTo         = "crowd", "portal"
	congestedFrom, congestedTo = "venue", "metro-a"
	floodRate, floodPort       = 180e6, 9
)

// patience bounds each step, far above what it takes.
const patience = 30 * time.Second

type demo struct {
	out       io.Writer
	simulated bool
	lab       *lab.Lab
	documents []*api.Document
	// app is the Application among the documents.
	app *api.Document
	// plan is the one installed, and seen the last event that was told.
	plan *api.Plan
	seen uint64
}

// Run plays the demo, and fails if one of its checks does. It leaves nothing behind.
func Run(ctx context.Context, out io.Writer, executable string, simulate bool) (err error) {
	bundle, err := manifest.Load([]string{"-"}, bytes.NewReader(scenario))
	if err != nil {
		return err
	}
	d := &demo{out: out, simulated: simulate, documents: bundle.Documents, app: bundle.Documents[len(bundle.Documents)-1]}
	options := lab.Options{Executable: executable, Simulate: simulate, Log: slog.New(slog.DiscardHandler)}
	if options.Plan, err = blueprint.New(d.documents); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "loomway-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if options.Folder, err = lab.NewFolder(scratch); err != nil {
		return fmt.Errorf("%w: set TMPDIR to a shorter one", err)
	}
	if d.lab, err = lab.Start(ctx, options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.lab.Close()) }()
	d.introduce(options.Plan)
	return d.play(ctx)
}

func (d *demo) play(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop(nil)

	err := d.step(ctx, "1. The application arrives over gRPC.", func() error {
		_, err := d.lab.Controller.Apply(ctx, &api.ApplyRequest{Documents: []*api.Document{d.app}})
		return err
	}, func(*api.Plan) bool { return true })
	if err != nil {
		return err
	}
	first := d.plan
	edge := first.Placement.Tasks[0].Node
	if edge == cloudNode || !crosses(first, congestedFrom, congestedTo) {
		return errors.New("check failed: the cameras should stream to the edge, over the widest path")
	}

	title := fmt.Sprintf("2. A crowd fills %s → %s with %s of UDP. Nobody tells the controller.", congestedFrom, congestedTo, unit.Bandwidth.Format(floodRate))
	err = d.step(ctx, title, func() error {
		flood.Go(func() { stop(d.lab.Flood(ctx, floodFrom, floodTo, floodPort, floodRate)) })
		return nil
	}, func(plan *api.Plan) bool { return !crosses(plan, congestedFrom, congestedTo) })
	if err != nil {
		return err
	}
	if err := onlyMovedFrom("", first, d.plan); err != nil {
		return err
	}

	second := d.plan
	err = d.step(ctx, "3. "+edge+" hangs, and its heartbeats stop.", func() error { return d.lab.StopAgent(edge) }, func(plan *api.Plan) bool {
		return !slices.ContainsFunc(plan.Slots, func(s *api.Slots) bool { return s.Node == edge })
	})
	if err != nil {
		return err
	}
	if err := onlyMovedFrom(edge, second, d.plan); err != nil {
		return err
	}
	if _, err := d.lab.Controller.Finish(ctx, &api.FinishRequest{Application: d.app.Key().Name}); err != nil {
		return err
	}
	d.printf("\nAll checks held: every byte crossed the links planned for it, each change had\nits event, and no task moved but those on the lost node.\n")
	return nil
}

// step does something to the lab, waits for the plan that should follow, and
// then runs the work both ways.
func (d *demo) step(ctx context.Context, title string, act func() error, expected func(*api.Plan) bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("check failed: the step did not end within %s", patience))
	defer cancel()
	d.printf("\n%s\n", title)
	began := time.Now()
	err := act()
	if err == nil {
		err = d.await(ctx, expected)
	}
	if err == nil {
		err = d.tell(ctx, time.Since(began))
	}
	if err == nil {
		err = d.compare(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (d *demo) await(ctx context.Context, expected func(*api.Plan) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := d.lab.Controller.Watch(ctx, &api.WatchRequest{Filter: d.app.Key().Reference()})
	for err == nil {
		var change *api.WatchResponse
		change, err = stream.Recv()
		if object := change.GetObject(); object.GetState() == api.StateInstalled && expected(object.Plan) {
			d.plan = object.Plan
			return nil
		}
	}
	return err
}

func crosses(plan *api.Plan, from, to string) bool {
	return slices.ContainsFunc(plan.Routes, func(route *api.Route) bool {
		at := slices.Index(route.Path, from)
		return at >= 0 && slices.Index(route.Path, to) == at+1
	})
}

func onlyMovedFrom(lost string, before, after *api.Plan) error {
	for i, task := range before.Placement.Tasks {
		if now := after.Placement.Tasks[i].Node; task.Node != lost && now != task.Node {
			return fmt.Errorf("check failed: %s moved from %s to %s, though nothing was wrong with its node", task.Name, task.Node, now)
		}
	}
	return nil
}
