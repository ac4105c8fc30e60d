package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/manifest"
	"github.com/loomway/loomway/te/repetita"
	"github.com/loomway/loomway/te/ted"
)

type planOptions struct {
	server             server
	files              files
	format             format
	offline            bool
	network, algorithm string
}

func newPlan() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what documents would become, and change nothing",
		Long: `Plan runs the controller's own planner: on the live network or, with --offline,
on the Network in the files. It exits with 3 if an intent cannot be met.`,
		Example: `  loomway plan --offline -f lab/examples/cameras.yaml
  loomway plan --offline --network Geant2012.graph -f lab/examples/geant.yaml -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.server.addFlags(cmd)
	o.files.addFlag(cmd)
	o.format.addFlag(cmd)
	cmd.Flags().BoolVar(&o.offline, "offline", false, "plan without a controller")
	cmd.Flags().StringVar(&o.network, "network", "", "with --offline, a topology to plan on: a REPETITA .graph `file`, or one of documents")
	cmd.Flags().StringVar(&o.algorithm, "algorithm", "auto", "greedy, or auto for the best there is, which is greedy")
	return cmd
}

func (o *planOptions) run(cmd *cobra.Command) error {
	if o.algorithm != "auto" && o.algorithm != "greedy" {
		return usagef("there is no algorithm %q: use auto or greedy", o.algorithm)
	}
	if o.network != "" && !o.offline {
		return usagef("--network needs --offline: a controller plans on its own topology")
	}
	topology := ted.New()
	if strings.EqualFold(filepath.Ext(o.network), ".graph") {
		if err := loadGraph(topology, o.network); err != nil {
			return err
		}
	} else if o.network != "" {
		o.files = slices.Insert(o.files, 0, o.network)
	}
	bundle, err := o.files.load(cmd)
	if err != nil {
		return err
	}
	var objects []*api.Object
	if o.offline {
		objects, err = controller.PlanOffline(cmd.Context(), topology, apps(), bundle.Documents)
	} else {
		err = o.server.with(func(client api.ControllerClient) error {
			response, err := client.Preview(cmd.Context(), &api.PreviewRequest{Documents: bundle.Documents})
			objects = response.GetObjects()
			return err
		})
	}
	if err != nil {
		return bundle.Locate(err)
	}
	return o.report(cmd, objects)
}

// loadGraph enters a file as link state, so that Networks add to it as they do
// to a live topology.
func loadGraph(topology *ted.DB, file string) error {
	text, err := manifest.ReadText(file)
	if err != nil {
		return err
	}
	objects, err := repetita.ReadGraph(bytes.NewReader(text))
	if fault, ok := errors.AsType[*repetita.LineError](err); ok {
		return &manifest.Error{File: file, Line: fault.Line, Cause: fault.Cause}
	} else if err != nil {
		return &manifest.Error{File: file, Cause: err.Error()}
	}
	source := topology.AddPeer(file, "file")
	source.Update(nil, objects)
	source.Synced()
	return nil
}

func (o *planOptions) report(cmd *cobra.Command, objects []*api.Object) error {
	var intents []*api.Object
	var unmet []string
	for _, object := range objects {
		switch kind := object.Key().Kind; {
		case kind == api.KindApplication || kind == api.KindPath:
			if intents = append(intents, object); object.Plan == nil {
				unmet = append(unmet, fmt.Sprintf("%s cannot be met: %s", object.Key(), object.Reason))
			}
		case object.Reason != "":
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s %s\n", object.Key(), object.Reason)
		}
	}
	if len(intents) == 0 {
		return usagef("the files hold no Application or Path to plan")
	}
	show := printPlans
	if o.format.json {
		show = printPlansJSON
	}
	if err := show(cmd.OutOrStdout(), intents); err != nil || len(unmet) == 0 {
		return err
	}
	return &exitError{exitInfeasible, strings.Join(unmet, "; ")}
}

func printPlans(out io.Writer, intents []*api.Object) error {
	for i, object := range intents {
		if i > 0 {
			fmt.Fprintln(out)
		}
		if err := printObject(out, object); err != nil {
			return err
		}
	}
	return nil
}

// printPlansJSON gives one application's placement at the top, with any paths
// beside it, and anything else as a list.
func printPlansJSON(out io.Writer, intents []*api.Object) error {
	applications, paths, all := []item{}, []item{}, []item{}
	for _, object := range intents {
		i := planItem(object)
		all = append(all, i)
		if object.Document.GetPath() != nil {
			paths = append(paths, i)
		} else {
			applications = append(applications, i)
		}
	}
	if len(applications) != 1 {
		return printList(out, all)
	}
	applications[0]["paths"] = paths
	return printJSON(out, applications[0])
}

func planItem(object *api.Object) item {
	i := item{"kind": object.Key().Kind, "name": object.Key().Name, "state": object.State, "reason": object.Reason}
	if placement := object.Plan.GetPlacement(); placement != nil {
		return i.with(placement)
	}
	if object.Plan != nil {
		i["routes"] = item{}.with(object.Plan)["routes"]
	}
	return i
}
