package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
	"github.com/loomway/loomway/te/unit"
)

func newDescribe() *cobra.Command {
	var s server
	var format format
	cmd := &cobra.Command{
		Use:     "describe KIND NAME",
		Short:   "Show an object's plan, the reasons for it, and its events",
		Example: "  loomway describe application vr",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := parseKey(args)
			if err != nil {
				return err
			}
			return s.with(func(client api.ControllerClient) error { return describe(cmd, client, key, format) })
		},
	}
	s.addFlags(cmd)
	format.addFlag(cmd)
	return cmd
}

func describe(cmd *cobra.Command, client api.ControllerClient, key api.Key, format format) error {
	found, err := client.List(cmd.Context(), &api.ListRequest{Filter: key.Reference()})
	if err != nil {
		return err
	}
	if len(found.Objects) == 0 {
		return fmt.Errorf("there is no %s", key)
	}
	history, err := client.ListEvents(cmd.Context(), &api.ListEventsRequest{Filter: key.Reference()})
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if format.json {
		return printJSON(out, objectItem(found.Objects[0]).with(history))
	}
	if err := printObject(out, found.Objects[0]); err != nil || len(history.Events) == 0 {
		return err
	}
	fmt.Fprintln(out, "\nEvents:")
	t := newTable(out, "  ", "TIME", "EVENT", "CHANGE", "REASON")
	for _, event := range history.Events {
		t.row(slices.Delete(eventCells(event), 1, 2)...)
	}
	return t.flush()
}

func printObject(out io.Writer, object *api.Object) error {
	key, t := object.Key(), newTable(out, "")
	t.row(key.Kind+":", key.Name)
	if t.row("State:", object.State); object.Reason != "" {
		t.row("Reason:", object.Reason)
	}
	if path := object.Document.GetPath(); path != nil {
		t.row("Ends:", path.From+" → "+path.To)
	}
	for i, cell := range objectCells(object) {
		if title := objectTitles[key.Kind][i]; cell != "" {
			if len(title) > len("CPU") {
				title = title[:1] + strings.ToLower(title[1:])
			}
			t.row(title+":", cell)
		}
	}
	if err := t.flush(); err != nil || object.Plan == nil {
		return err
	}
	if object.Plan.Placement == nil {
		return printRoutes(out, object.Plan.Routes)
	}
	return errors.Join(printTasks(out, object.Plan.Placement), printCandidates(out, object), printTransfers(out, object.Plan))
}

func printRoutes(out io.Writer, routes []*api.Route) error {
	fmt.Fprintln(out, "\nRoutes, with the figures that they were chosen on:")
	t := newTable(out, "  ", "MATCH", "PATH", "DELAY", "BOTTLENECK")
	for _, route := range routes {
		t.row(controller.MatchOf(route).String(), arrows(route.Path), unit.Duration.Format(route.Delay), bottleneck(route))
	}
	return t.flush()
}

func bottleneck(route *api.Route) string {
	if route.Available == nil {
		return ""
	}
	return unit.Bandwidth.Format(route.GetAvailable()) + " at " + route.Bottleneck
}

func printTasks(out io.Writer, placement *api.Placement) error {
	fmt.Fprintln(out, "\nTasks:")
	t := newTable(out, "  ", "TASK", "TYPE", "NODE", "SOURCE", "COMPUTE", "DESTINATION", "START", "FINISH")
	for _, task := range placement.Tasks {
		t.row(task.Name, task.Type, task.Node, strings.Join(task.Sources, ","), task.Address, strings.Join(task.Destinations, ","),
			unit.Duration.Format(task.Start), unit.Duration.Format(task.Finish))
	}
	return t.flush()
}

func printCandidates(out io.Writer, object *api.Object) error {
	r, w := intent.Weights(object.Document.GetApplication())
	fmt.Fprintf(out, "\nCandidates, by cost = %g × in + %g × compute + %g × out:\n", r, w, r)
	t := newTable(out, "  ", "TASK", "NODE", "IN", "COMPUTE", "OUT", "COST", "VERDICT")
	for _, task := range object.Plan.Placement.Tasks {
		for i, c := range task.Candidates {
			cells := []string{task.Name, c.Node, "", "", "", "", c.RuledOut}
			for j, seconds := range []float64{c.In, c.Compute, c.Out, c.Cost} {
				if c.RuledOut == "" {
					cells[2+j] = unit.Duration.Format(seconds)
				}
			}
			if c.Node == task.Node && i == 0 {
				cells[6] = "chosen"
			} else if c.Node == task.Node {
				cells[6] = "kept: not worth a move"
			}
			t.row(cells...)
		}
		if task.MoreCandidates > 0 {
			t.row(task.Name, fmt.Sprintf("%d more", task.MoreCandidates), "", "", "", "", "")
		}
	}
	return t.flush()
}

func printTransfers(out io.Writer, plan *api.Plan) error {
	if len(plan.Routes) == 0 {
		return nil
	}
	fmt.Fprintln(out, "\nTransfers:")
	t := newTable(out, "  ", "DATA", "SIZE", "SOURCE", "DESTINATION", "PATH", "BOTTLENECK", "START", "FINISH")
	for i, transfer := range plan.Placement.Transfers {
		t.row(transfer.Data, unit.Size.Format(transfer.Size), transfer.Source, net.JoinHostPort(transfer.Destination, strconv.Itoa(int(transfer.Port))),
			arrows(transfer.Path), bottleneck(plan.Routes[i]), unit.Duration.Format(transfer.Start), unit.Duration.Format(transfer.Finish))
	}
	return t.flush()
}
