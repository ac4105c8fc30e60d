// Command loomway is the controller, its client, the agent and the lab.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	started := false
	root := newRoot()
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usagef("%s (see %s --help)", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath())
	}
	status, message := verdict(ctx, err)
	if message != "" {
		fmt.Fprintln(os.Stderr, "loomway:", message)
	}
	stop()
	os.Exit(status)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "loomway",
		Short: "Schedule network and compute together",
		Long: `Loomway places applications on edge and cloud nodes by measured bandwidth,
installs their paths, and moves them when the network changes.

Try "loomway demo".`,
		SilenceErrors: true, SilenceUsage: true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Try it:", []*cobra.Command{newDemo(), newLab()}},
		{"Run it:", []*cobra.Command{newServe(), newAgent()}},
		{"Use it:", []*cobra.Command{newApply(), newPlan(), newGet(), newDescribe(), newWait(), newFinish(), newDelete()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

func newLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}
