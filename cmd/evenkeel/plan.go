package main

import (
	"context"

	"github.com/spf13/cobra"

	"evenkeel/balancer"
	"evenkeel/balancer/api"
	"evenkeel/cmd/evenkeel/show"
	"evenkeel/executor"
	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
	"evenkeel/model/units"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan [PLAN-ID]", Short: "Show what is uneven and what a fix would cost; change nothing", Args: cobra.MaximumNArgs(1),
		Long: "Make a plan, and change nothing. The daemon keeps its plans under an id, for apply or to be shown again.\n" +
			"With --bootstrap-server or --snapshot, no daemon is needed.",
		Example: `  evenkeel plan --bootstrap-server kafka:9092
  evenkeel plan --goals cpu --leaders-only
  evenkeel plan --add-brokers 3 --max-bytes 500GB
  evenkeel plan --snapshot cluster.json --output reassignment`,
	}
	request, source, output, flags := &v1.CreatePlanRequest{}, addSourceFlags(cmd), outputFlag(cmd, asReassignment), cmd.Flags()
	var only, removed []string
	flags.StringArrayVar(&only, "goals", nil, "fix only this `list` of goals, and make no other worse")
	flags.Var(optionalFlagOf(&request.Tolerance, "share", units.ParseShare), "tolerance", "how far from its fair share a broker may be (default 10%)")
	flags.BoolVar(&request.LeadersOnly, "leaders-only", false, "copy nothing")
	flags.Var(optionalFlagOf(&request.MaxBytes, "size", units.ParseBytes), "max-bytes", "buy the most relief within this budget, such as 500GB")
	flags.Int32Var(&request.AddBrokers, "add-brokers", 0, "what if this `number` of brokers were added?")
	flags.StringArrayVar(&removed, "remove-brokers", nil, "what if the brokers with these `ids` were removed?")
	_ = cmd.RegisterFlagCompletionFunc("goals", cobra.FixedCompletions(proto.GoalNames(goals.All()), cobra.ShellCompDirectiveNoFileComp)) // the flag is there

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request.Goals = words(only...)
		if request.RemoveBrokers, err = parseBrokerIDs(removed...); err != nil {
			return err
		}
		checked, err := api.PlanRequest(request)
		if err != nil {
			return usageErrorf("%s", messageOf(err))
		}
		request.Goals = proto.GoalNames(checked.Only)
		if len(args) > 0 && (!source.fromDaemon() || request.String() != "") {
			return usageErrorf("a plan id shows a plan that the daemon has kept, and takes no flags for making one")
		}
		var plan *v1.Plan
		if source.fromDaemon() {
			err = source.daemon.call(func(daemon v1.BalancerServiceClient) (err error) {
				plan, err = daemonPlan(cmd.Context(), daemon, request, args, *output != asTable)
				return err
			})
		} else {
			plan, err = localPlan(cmd, source, checked)
		}
		if err != nil {
			return err
		}
		if *output == asReassignment {
			return model.ReassignmentOf(proto.Each(plan.GetMoves(), proto.MoveOf)).Write(cmd.OutOrStdout())
		}
		return output.print(cmd, plan, func(page *show.Page) { page.Plan(plan, request) })
	}
	return cmd
}

func localPlan(cmd *cobra.Command, source *sourceFlags, request balancer.PlanRequest) (*v1.Plan, error) {
	cluster, settings, err := source.read(cmd)
	if err != nil {
		return nil, err
	}
	plan, err := search.Plan(cmd.Context(), cluster, request.With(settings.Balancer.Goals))
	if err != nil {
		return nil, err
	}
	converted := proto.Plan(plan, executor.Duration(cluster, plan.Moves, settings.Balancer.Executor))
	converted.Moves = proto.Each(plan.Moves, proto.Move)
	return converted, nil
}

// daemonPlan has a plan made or, given its id, fetches a kept one. Unless it is wanted whole, one page of moves will do.
func daemonPlan(ctx context.Context, daemon v1.BalancerServiceClient, request *v1.CreatePlanRequest, id []string, whole bool) (*v1.Plan, error) {
	var (
		page interface {
			GetPlan() *v1.Plan
			GetNextPageToken() string
		}
		err error
	)
	if len(id) > 0 {
		page, err = daemon.GetPlan(ctx, &v1.GetPlanRequest{Id: id[0]})
	} else {
		page, err = daemon.CreatePlan(ctx, request)
	}
	plan := page.GetPlan()
	for err == nil && whole && page.GetNextPageToken() != "" {
		page, err = daemon.GetPlan(ctx, &v1.GetPlanRequest{Id: plan.GetId(), PageToken: page.GetNextPageToken()})
		plan.Moves = append(plan.Moves, page.GetPlan().GetMoves()...)
	}
	return plan, err
}
