package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	protobuf "google.golang.org/protobuf/proto"

	"evenkeel/balancer/store"
	"evenkeel/cmd/evenkeel/show"
	v1 "evenkeel/proto/evenkeel/v1"
)

const (
	followPause = 250 * time.Millisecond
	// restartPatience lets a wait outlast a restart of the daemon, as the work itself does.
	restartPatience = 2 * time.Minute
)

var errStoppedWaiting = errors.New("only the wait has ended; the work goes on, and `evenkeel status` shows it")

func waitFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("wait", false, "show progress, and return when the work has ended")
}

// startedRun is the answer to a command that starts a run.
type startedRun interface {
	protobuf.Message
	GetRunId() uint64
}

// runCommand makes a command of a call that starts a run.
func runCommand(cmd *cobra.Command, start func(context.Context, v1.BalancerServiceClient, []string) (startedRun, error)) *cobra.Command {
	wait, output := waitFlag(cmd), outputFlag(cmd)
	return daemonCommand(cmd, func(daemon v1.BalancerServiceClient, args []string) error {
		started, err := start(cmd.Context(), daemon, args)
		switch {
		case err != nil:
			return err
		case started.GetRunId() == 0:
			return output.say(cmd, started, "Nothing to do: the cluster is already that way.")
		case !*wait:
			return output.say(cmd, started, "Run %d has started. `evenkeel status` shows how far it is.", started.GetRunId())
		}
		event, err := awaitRun(cmd, daemon, started.GetRunId())
		if err != nil {
			return err
		}
		if err := output.print(cmd, event, func(page *show.Page) { page.Ended(event) }); err != nil {
			return err
		}
		if run := event.GetRun(); run.GetResult() != string(store.Complete) {
			return exitError{exitUnfinished, fmt.Errorf("run %d is %s: %s", event.GetId(), run.GetResult(), run.GetDetail())}
		}
		return nil
	})
}

func awaitRun(cmd *cobra.Command, daemon v1.BalancerServiceClient, id uint64) (event *v1.Event, err error) {
	err = follow(cmd, func(ticker *show.Ticker) (bool, error) {
		response, err := daemon.GetRun(cmd.Context(), &v1.GetRunRequest{Id: id})
		event = response.GetRun()
		if err == nil && event.GetRun().GetResult() == "" {
			ticker.Run(event.GetRun().GetProgress())
			return false, nil
		}
		return err == nil, err
	})
	return event, err
}

// follow asks until the work is done, with progress on standard error.
func follow(cmd *cobra.Command, ask func(*show.Ticker) (done bool, err error)) error {
	ticker := &show.Ticker{Page: show.NewPage(cmd.ErrOrStderr())}
	defer ticker.Clear()
	for answered := time.Now(); ; {
		done, err := ask(ticker)
		switch {
		case cmd.Context().Err() != nil:
			return errStoppedWaiting
		case status.Code(err) == codes.Unavailable && time.Since(answered) < restartPatience:
			ticker.Verdict(&v1.Verdict{Outcome: "waiting", Detail: "the daemon does not answer"})
		case done || err != nil:
			return err
		default:
			answered = time.Now()
		}
		select {
		case <-cmd.Context().Done():
			return errStoppedWaiting
		case <-time.After(followPause):
		}
	}
}
