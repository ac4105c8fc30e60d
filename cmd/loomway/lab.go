package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/loomway/loomway/controller"
	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab"
	"github.com/loomway/loomway/lab/blueprint"
	"github.com/loomway/loomway/te/ted"
)

// exitNotFound is what a shell exits with for a command that it cannot find.
const exitNotFound = 127

type labOptions struct {
	dir      string
	files    files
	simulate bool
}

func newLab() *cobra.Command {
	var o labOptions
	cmd := &cobra.Command{
		Use:   "lab",
		Short: "Build a Network from namespaces and shaped links, with a controller",
		Long: `A lab needs no Docker, and no root where user namespaces are allowed. Where
there are no namespaces, its routers are simulated.`,
		Example: `  loomway lab up -f lab/examples/detour.yaml --dir mylab
  loomway lab exec --dir mylab left -- ping -c 1 10.0.2.10
  loomway lab link --dir mylab r1 r3 down
  loomway lab down --dir mylab`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&o.dir, "dir", "loomway-lab", "the lab's `folder`")
	add := func(use, short string, args cobra.PositionalArgs, run func(*cobra.Command, lab.Folder, []string) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Hidden: short == "", Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := lab.NewFolder(o.dir)
			if err != nil {
				return usagef("%v", err)
			}
			return run(cmd, folder, args)
		}}
		cmd.AddCommand(sub)
		return sub
	}
	up := add("up -f FILE", "Build the lab, and apply the file's intents once it is ready", cobra.NoArgs, o.up)
	o.files.addFlag(up)
	add("exec NODE -- COMMAND...", "Run a command on a node", cobra.MinimumNArgs(2), labExec)
	add("link A B down|up", "Cut or restore a link, and tell the controller nothing", cobra.ExactArgs(3), labLink)
	add("down", "Remove the lab, and every process in it", cobra.NoArgs, func(_ *cobra.Command, folder lab.Folder, _ []string) error {
		return folder.Down()
	})
	for _, sub := range []*cobra.Command{up, add("supervise", "", cobra.NoArgs, o.supervise)} {
		addSimulateFlag(sub, &o.simulate)
	}
	cmd.AddCommand(&cobra.Command{Use: "probe", Hidden: true, RunE: func(*cobra.Command, []string) error { return lab.Probe() }})
	return cmd
}

func addSimulateFlag(cmd *cobra.Command, simulate *bool) {
	cmd.Flags().BoolVar(simulate, "simulate", false, "simulate the routers, even where namespaces can be had")
}

func (o *labOptions) up(cmd *cobra.Command, folder lab.Folder, _ []string) error {
	bundle, err := o.files.load(cmd)
	if err != nil {
		return err
	}
	// Planning offline finds every fault in the files before anything is built.
	if _, err := controller.PlanOffline(cmd.Context(), ted.New(), apps(), bundle.Documents); err != nil {
		return bundle.Locate(err)
	}
	plan, err := blueprint.New(bundle.Documents)
	if err != nil {
		return bundle.Locate(err)
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	caveats, err := folder.Up(cmd.Context(), executable, bundle.Documents, o.simulate)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "The lab is up, with %d nodes and %d links.\n", len(plan.Nodes), len(plan.Ports)/2)
	for _, caveat := range caveats {
		fmt.Fprintln(out, caveat)
	}
	intents := slices.DeleteFunc(bundle.Documents, func(d *api.Document) bool { return d.GetApplication() == nil && d.GetPath() == nil })
	if len(intents) > 0 {
		if err := apply(cmd, &server{address: folder.Server()}, intents, format{}); err != nil {
			return errors.Join(err, folder.Down())
		}
	}
	fmt.Fprintf(out, "To talk to its controller: export LOOMWAY_SERVER=%s\n", shellWord(folder.Server()))
	return nil
}

func (o *labOptions) supervise(cmd *cobra.Command, folder lab.Folder, _ []string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	surviveBrokenPipe()
	return lab.Supervise(cmd.Context(), lab.Options{Folder: folder, Executable: executable, Simulate: o.simulate}, cmd.InOrStdin(), cmd.OutOrStdout())
}

// surviveBrokenPipe lets a program clean up after its reader has gone.
func surviveBrokenPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

func labExec(_ *cobra.Command, folder lab.Folder, args []string) error {
	program, err := exec.LookPath(args[1])
	if err != nil {
		return &exitError{exitNotFound, fmt.Sprintf("%s: %v", args[1], errors.Unwrap(err))}
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGWINCH)
	status, err := folder.Exec(args[0], program, args[1:], signals)
	if err != nil || status == 0 {
		return err
	}
	return &exitError{status: status}
}

func labLink(_ *cobra.Command, folder lab.Folder, args []string) error {
	if args[2] != "up" && args[2] != "down" {
		return usagef("a link can be set down or up, not %q", args[2])
	}
	return folder.SetLink(args[0], args[1], args[2] == "up")
}
