package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/loomway/loomway/controller/api"
)

func newApply() *cobra.Command {
	var s server
	var f files
	var format format
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Store documents: all of them, or none",
		Long: `Apply returns once the documents are on the controller's disk. An intent that
cannot be met yet is stored and waits; "wait" returns once it is installed.`,
		Example: "  loomway apply -f vr.yaml && loomway wait application vr",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			bundle, err := f.load(cmd)
			if err != nil {
				return err
			}
			return bundle.Locate(apply(cmd, &s, bundle.Documents, format))
		},
	}
	s.addFlags(cmd)
	f.addFlag(cmd)
	format.addFlag(cmd)
	return cmd
}

func apply(cmd *cobra.Command, s *server, documents []*api.Document, format format) error {
	return s.with(func(client api.ControllerClient) error {
		response, err := client.Apply(cmd.Context(), &api.ApplyRequest{Documents: documents})
		if err != nil {
			return err
		}
		var items []item
		for _, result := range response.Results {
			key := result.Object.Key()
			if items = append(items, item{"kind": key.Kind, "name": key.Name, "outcome": result.Outcome}); !format.json {
				fmt.Fprintln(cmd.OutOrStdout(), key, result.Outcome)
			}
		}
		if format.json {
			return printList(cmd.OutOrStdout(), items)
		}
		return nil
	})
}

func newDelete() *cobra.Command {
	var s server
	var f files
	cmd := &cobra.Command{
		Use:     "delete (KIND NAME... | -f FILE)",
		Short:   "Remove objects, and withdraw what they hold",
		Example: "  loomway delete path backup\n  loomway delete -f vr.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			keys, err := keysToDelete(cmd, args, f)
			if err != nil {
				return err
			}
			request := &api.DeleteRequest{}
			for _, key := range keys {
				request.Objects = append(request.Objects, key.Reference())
			}
			return s.with(func(client api.ControllerClient) error {
				if _, err := client.Delete(cmd.Context(), request); err != nil {
					return err
				}
				for _, key := range keys {
					fmt.Fprintln(cmd.OutOrStdout(), key, "deleted")
				}
				return nil
			})
		},
	}
	s.addFlags(cmd)
	f.addFlag(cmd)
	return cmd
}

func keysToDelete(cmd *cobra.Command, args []string, f files) ([]api.Key, error) {
	if (len(args) == 0) == (len(f) == 0) {
		return nil, usagef("give either a kind and names, or -f FILE")
	}
	if len(args) > 0 {
		return parseKeys(args)
	}
	bundle, err := f.load(cmd)
	if err != nil {
		return nil, err
	}
	var keys []api.Key
	for _, document := range bundle.Documents {
		keys = append(keys, document.Key())
	}
	return keys, nil
}

func newFinish() *cobra.Command {
	var s server
	cmd := &cobra.Command{
		Use:     "finish application NAME",
		Short:   "Say that an application has run, which frees its slots and paths",
		Example: "  loomway finish application vr",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := parseKey(args)
			if err != nil {
				return err
			}
			if key.Kind != api.KindApplication {
				return usagef("only an application can finish")
			}
			return s.with(func(client api.ControllerClient) error {
				if _, err := client.Finish(cmd.Context(), &api.FinishRequest{Application: key.Name}); err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), key, api.StateFinished)
				return nil
			})
		},
	}
	s.addFlags(cmd)
	return cmd
}
