package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evenkeel/cmd/evenkeel/show"
	v1 "evenkeel/proto/evenkeel/v1"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show the brokers, the goals, and what is running or why nothing is", Args: cobra.NoArgs,
		Example: "  evenkeel status\n  evenkeel status --output json | jq .verdict",
	}
	output := outputFlag(cmd)
	return daemonCommand(cmd, func(daemon v1.BalancerServiceClient, _ []string) error {
		response, err := daemon.GetStatus(cmd.Context(), &v1.GetStatusRequest{})
		if err != nil {
			return err
		}
		return output.print(cmd, response.GetStatus(), func(page *show.Page) { page.Status(response.GetStatus(), time.Now()) })
	})
}

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "history [TOPIC[/PARTITION]]", Short: "Show what has happened, who asked and what it cost", Args: cobra.MaximumNArgs(1),
		Example: "  evenkeel history\n  evenkeel history orders/3   # why did this partition move?",
	}
	request, output := &v1.ListHistoryRequest{}, outputFlag(cmd)
	cmd.Flags().Int32Var(&request.Limit, "limit", 30, "the most `entries` to show")
	cmd.Flags().Uint64Var(&request.BeforeId, "before", 0, "show only entries before this `id`")
	return daemonCommand(cmd, func(daemon v1.BalancerServiceClient, args []string) error {
		topic, partition, one := strings.Cut(strings.Join(args, ""), "/")
		if request.Topic = topic; one {
			id, err := strconv.ParseUint(partition, 10, 31)
			if err != nil {
				return usageErrorf("%q is not a partition such as orders/3", args[0])
			}
			request.Partition = new(int32(id))
		}
		response, err := daemon.ListHistory(cmd.Context(), request)
		if err != nil {
			return err
		}
		return output.print(cmd, response, func(page *show.Page) { page.History(response.GetEvents()) })
	})
}

func snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "snapshot", Short: "Write the model of the cluster as JSON", Args: cobra.NoArgs,
		Example: "  evenkeel snapshot > cluster.json\n  evenkeel snapshot --bootstrap-server kafka:9092 > cluster.json",
	}
	source := addSourceFlags(cmd)
	cmd.Flags().VarP(choiceOf(new(output), asJSON), "output", "o", "only json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if source.fromDaemon() {
			return source.daemon.call(func(daemon v1.BalancerServiceClient) error {
				return streamSnapshot(cmd.Context(), daemon, cmd.OutOrStdout())
			})
		}
		cluster, _, err := source.read(cmd)
		if err != nil {
			return err
		}
		return cluster.WriteSnapshot(cmd.OutOrStdout())
	}
	return cmd
}
