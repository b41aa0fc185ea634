package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"evenkeel/internal/text"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply PLAN-ID | --file FILE", Short: "Run exactly that plan, or a kafka-reassign-partitions file", Args: cobra.MaximumNArgs(1),
		Example: "  evenkeel apply 12-k3xq --wait\n  evenkeel apply --file reassignment.json",
	}
	file := cmd.Flags().String("file", "", "a reassignment `file`, which runs under the same hard rules as a plan")
	return runCommand(cmd, func(ctx context.Context, daemon v1.BalancerServiceClient, args []string) (startedRun, error) {
		if (len(args) == 0) == (*file == "") {
			return nil, usageErrorf("give either the id that `evenkeel plan` has printed, or --file")
		}
		if *file == "" {
			return daemon.ApplyPlan(ctx, &v1.ApplyPlanRequest{Id: args[0]})
		}
		data, err := text.Read(*file, model.MaxReassignmentBytes)
		if err != nil {
			return nil, err
		}
		if _, err := model.ParseReassignment(data); err != nil {
			return nil, fmt.Errorf("%s: %w", *file, err)
		}
		return daemon.ApplyReassignment(ctx, &v1.ApplyReassignmentRequest{Json: string(data)})
	})
}

func topicCommand() *cobra.Command {
	replicas := &cobra.Command{
		Use: "replicas NAME N", Short: "Raise or lower a topic's replication factor, with racks and load in mind", Args: cobra.ExactArgs(2),
		Example: "  evenkeel topic replicas orders 3 --wait",
	}
	return parentOf("topic", "Change a topic's replication factor", runCommand(replicas,
		func(ctx context.Context, daemon v1.BalancerServiceClient, args []string) (startedRun, error) {
			n, err := strconv.ParseUint(args[1], 10, 15)
			if err != nil || n == 0 {
				return nil, usageErrorf("%q is not a replication factor such as 3", args[1])
			}
			return daemon.SetTopicReplicas(ctx, &v1.SetTopicReplicasRequest{Topic: args[0], Replicas: int32(n)})
		}))
}
