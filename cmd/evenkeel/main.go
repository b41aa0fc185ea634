// Evenkeel keeps an Apache Kafka cluster balanced.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"evenkeel/internal/text"
)

// version is set by the build.
var version = "dev"

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNoDaemon    = 3
	exitUnfinished  = 4
	exitInterrupted = 130
)

const exitCodesHelp = `Exit codes:
  0    done
  1    it failed or was refused, and one line says why
  2    the command line is wrong
  3    the daemon cannot be reached
  4    with --wait: the work ended unfinished
  130  interrupted; work that the daemon has begun goes on`

// exitError is an error with an exit code of its own.
type exitError struct {
	code int
	error
}

func usageErrorf(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(report(ctx, os.Stderr, execute(ctx, os.Stdout, os.Stderr, os.Args[1:]...)))
}

// execute runs one command line.
func execute(ctx context.Context, stdout, stderr io.Writer, args ...string) error {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !understood {
		return usageErrorf("%s (see `%s --help`)", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath())
	}
	return err
}

// report writes an error as one line, and returns the exit code.
func report(ctx context.Context, stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if errors.Is(err, errStoppedWaiting) {
		err = exitError{exitInterrupted, err}
	} else if ctx.Err() != nil {
		return exitInterrupted
	}
	fmt.Fprintln(stderr, "evenkeel:", text.Printable(strings.ReplaceAll(messageOf(err), "\n", "; ")))
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	return exitFailed
}

// messageOf leaves out what gRPC puts before the daemon's own words.
func messageOf(err error) string { return status.Convert(err).Message() }

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "evenkeel", Version: version, SilenceErrors: true, SilenceUsage: true,
		Long: "Evenkeel keeps an Apache Kafka cluster balanced.\n\n" + exitCodesHelp,
		Example: `  evenkeel demo                                  # the whole product on an embedded cluster
  evenkeel plan --bootstrap-server kafka:9092    # read-only: what is uneven, what a fix would cost
  evenkeel serve --bootstrap-server kafka:9092   # keep it balanced`,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run:", []*cobra.Command{demoCommand(), serveCommand(), sidecarCommand()}},
		{"Look:", []*cobra.Command{statusCommand(), planCommand(), historyCommand(), snapshotCommand(), doctorCommand(), sizeCommand()}},
		{"Change:", []*cobra.Command{applyCommand(), brokerCommand(), topicCommand(), throttleCommand(), pauseCommand(), resumeCommand(), cancelCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// keepHeapSmall trades a little CPU for memory in the commands that keep running, unless the operator has chosen.
func keepHeapSmall() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// parentOf groups commands, and takes any other word for a mistake.
func parentOf(use, short string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	parent.AddCommand(children...)
	return parent
}
