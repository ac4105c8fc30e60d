package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loomway/loomway/controller/api"
)

// What get lists, beside the kinds of document.
const (
	kindNode   = "Node"
	kindLink   = "Link"
	kindSource = "Source"
	kindEvent  = "Event"
)

// listing is a list in both of its forms.
type listing struct {
	titles  []string
	entries []entry
}

type entry struct {
	name  string
	item  item
	cells []string
}

func newGet() *cobra.Command {
	var s server
	var format format
	cmd := &cobra.Command{
		Use:     "get KIND [NAME...]",
		Short:   "List applications, paths, computenodes, networks, links, nodes, sources or events",
		Example: "  loomway get links\n  loomway get paths -o json\n  loomway get events",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			word, names := splitKind(args)
			kind, err := parseKind(word, kindLink, kindNode, kindSource, kindEvent)
			if err != nil {
				return err
			}
			return s.with(func(client api.ControllerClient) error {
				l, err := list(cmd.Context(), client, kind)
				if err != nil {
					return err
				}
				for _, name := range names {
					if kind != kindEvent && !slices.ContainsFunc(l.entries, func(e entry) bool { return e.name == name }) {
						return fmt.Errorf("there is no %s", api.Key{Kind: kind, Name: name})
					}
				}
				l.entries = slices.DeleteFunc(l.entries, func(e entry) bool { return len(names) > 0 && !slices.Contains(names, e.name) })
				return l.print(cmd, kind, format)
			})
		},
	}
	s.addFlags(cmd)
	format.addFlag(cmd)
	return cmd
}

func (l listing) print(cmd *cobra.Command, kind string, format format) error {
	if format.json {
		var items []item
		for _, e := range l.entries {
			items = append(items, e.item)
		}
		return printList(cmd.OutOrStdout(), items)
	}
	if len(l.entries) == 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "There are no %ss.\n", strings.ToLower(kind))
		return nil
	}
	t := newTable(cmd.OutOrStdout(), "", l.titles...)
	for _, e := range l.entries {
		t.row(e.cells...)
	}
	return t.flush()
}

func list(ctx context.Context, client api.ControllerClient, kind string) (listing, error) {
	switch kind {
	case kindEvent:
		response, err := client.ListEvents(ctx, &api.ListEventsRequest{})
		l := listing{titles: []string{"TIME", "OBJECT", "EVENT", "CHANGE", "REASON"}}
		for _, event := range response.GetEvents() {
			i := item{"name": strconv.FormatUint(event.Sequence, 10)}.with(event)
			i["sequence"] = event.Sequence
			l.entries = append(l.entries, entry{event.Object.GetName(), i, eventCells(event)})
		}
		return l, err
	case kindLink, kindNode, kindSource:
		response, err := client.GetTopology(ctx, &api.GetTopologyRequest{})
		return topologyListing(response, kind), err
	}
	response, err := client.List(ctx, &api.ListRequest{Filter: &api.Reference{Kind: kind}})
	l := listing{titles: slices.Concat([]string{"NAME", "STATE"}, objectTitles[kind], []string{"REASON"})}
	for _, object := range response.GetObjects() {
		cells := slices.Concat([]string{object.Key().Name, object.State}, objectCells(object), []string{object.Reason})
		l.entries = append(l.entries, entry{object.Key().Name, objectItem(object), cells})
	}
	return l, err
}
