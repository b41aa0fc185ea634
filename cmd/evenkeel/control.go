package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"evenkeel/cmd/evenkeel/show"
	"evenkeel/model/units"
	v1 "evenkeel/proto/evenkeel/v1"
)

func throttleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "throttle RATE|auto", Short: "Pin the rate at which each broker copies, or let it adapt", Args: cobra.ExactArgs(1),
		Example: "  evenkeel throttle 50MB/s\n  evenkeel throttle auto",
	}
	output := outputFlag(cmd)
	return daemonCommand(cmd, func(daemon v1.BalancerServiceClient, args []string) (err error) {
		rate, said := 0.0, "adapts to what each broker can spare"
		if !strings.EqualFold(args[0], "auto") {
			if rate, err = units.ParseRate(args[0]); err != nil {
				return usageErrorf("%w", err)
			} else if rate == 0 {
				return usageErrorf("no move would end at a rate of zero; `evenkeel pause` or `evenkeel cancel` stops the work")
			}
			said = "is pinned at " + units.Rate(rate) + " for each broker"
		}
		response, err := daemon.SetThrottle(cmd.Context(), &v1.SetThrottleRequest{BytesPerSec: rate})
		if err != nil {
			return err
		}
		return output.say(cmd, response, "The throttle %s.", said)
	})
}

func pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pause", Short: "Start no new move, repairs included; moves in flight finish", Args: cobra.NoArgs,
		Example: "  evenkeel pause --for 2h",
	}
	var length *time.Duration
	cmd.Flags().Var(optionalFlagOf(&length, "duration", units.ParseDuration), "for", "end the pause by itself after this long, such as 2h or 7d")
	output := outputFlag(cmd)
	return daemonCommand(cmd, func(daemon v1.BalancerServiceClient, _ []string) error {
		request, until := &v1.PauseRequest{}, "until `evenkeel resume`"
		if length != nil {
			request.Length, until = durationpb.New(*length), "for "+units.Duration(*length)
		}
		response, err := daemon.Pause(cmd.Context(), request)
		if err != nil {
			return err
		}
		return output.say(cmd, response, "Paused %s. Moves in flight finish.", until)
	})
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "End a pause, and let cancelled work start again", Args: cobra.NoArgs, Example: "  evenkeel resume"}
	output := outputFlag(cmd)
	return daemonCommand(cmd, func(daemon v1.BalancerServiceClient, _ []string) error {
		response, err := daemon.Resume(cmd.Context(), &v1.ResumeRequest{})
		if err != nil {
			return err
		}
		return output.say(cmd, response, "Resumed.")
	})
}

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cancel", Short: "End the run in progress, and undo its moves in flight", Args: cobra.NoArgs, Example: "  evenkeel cancel --wait",
		Long: "End the run in progress. Moves in flight are undone, and those that have ended stay.\n" +
			"Work that the daemon began unasked is not taken up again for an hour, or until resume.",
	}
	wait, output := waitFlag(cmd), outputFlag(cmd)
	return daemonCommand(cmd, func(daemon v1.BalancerServiceClient, _ []string) error {
		response, err := daemon.Cancel(cmd.Context(), &v1.CancelRequest{})
		if err != nil {
			return err
		} else if !*wait {
			return output.say(cmd, response, "Cancelling run %d.", response.GetRunId())
		}
		event, err := awaitRun(cmd, daemon, response.GetRunId())
		if err != nil {
			return err
		}
		return output.print(cmd, event, func(page *show.Page) { page.Ended(event) })
	})
}
