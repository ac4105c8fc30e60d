package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/loomway/loomway/lab"
	"github.com/loomway/loomway/lab/demo"
)

func newDemo() *cobra.Command {
	var simulate, inside bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a VR service be placed, re-routed and re-placed",
		Long: `The demo builds a lab, places an application on it, congests a link and loses
a node. It exits with 0 only if its own checks held, and leaves nothing behind.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			executable, err := os.Executable()
			if err != nil {
				return err
			}
			surviveBrokenPipe()
			if inside {
				ctx := untilClosed(cmd)
				if err = demo.Run(ctx, cmd.OutOrStdout(), executable, simulate); err != nil && ctx.Err() != nil {
					return errors.New("interrupted")
				}
				return err
			}
			return hostDemo(cmd, executable, simulate)
		},
	}
	addSimulateFlag(cmd, &simulate)
	cmd.Flags().BoolVar(&inside, "inside", false, "run in this process, which has what a lab needs")
	cmd.Flag("inside").Hidden = true
	return cmd
}

// hostDemo runs the demo again, in a process that can have namespaces.
func hostDemo(cmd *cobra.Command, executable string, simulate bool) error {
	child, simulated := lab.Host(cmd.Context(), executable, simulate, "demo", "--inside")
	if simulated != "" {
		fmt.Fprintf(cmd.OutOrStdout(), "The routers are simulated, because %s.\nThey speak real gNMI and BGP-LS on loopback.\n", simulated)
	}
	child.Stdout, child.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
	// The child's input stays open as long as we live, however we die.
	if _, err := child.StdinPipe(); err != nil {
		return err
	}
	err := child.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return &exitError{status: exit.ExitCode()}
	}
	return err
}

// untilClosed returns a context that also ends with the command's input.
func untilClosed(cmd *cobra.Command) context.Context {
	ctx, cancel := context.WithCancel(cmd.Context())
	go func() {
		_, _ = io.Copy(io.Discard, cmd.InOrStdin())
		cancel()
	}()
	return ctx
}
