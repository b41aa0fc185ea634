package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"evenkeel/balancer/policy"
	"evenkeel/cmd/evenkeel/show"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

func brokerCommand() *cobra.Command {
	return parentOf("broker", "Drain brokers, take their leaders, or undo either",
		orderCommand(v1.Order_ORDER_REMOVE, "remove", "Drain brokers, and keep them empty", "Draining %s.", "Drained %s: no replica is left there."),
		orderCommand(v1.Order_ORDER_DEMOTE, "demote", "Take brokers' leaders, and keep others from them", "Taking the leaders of %s.", "Took the leaders of %s."),
		orderCommand(v1.Order_ORDER_RESTORE, "restore", "Undo remove or demote, and give brokers their share again", "Restoring %s.", "Restored %s."))
}

// orderCommand takes the two lines that say that the work has begun, and that it is done.
func orderCommand(order v1.Order, verb, short, begun, done string) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " IDS", Short: short, Args: cobra.MinimumNArgs(1), Example: "  evenkeel broker " + verb + " 5,6 --wait"}
	wait, output := waitFlag(cmd), outputFlag(cmd)
	return daemonCommand(cmd, func(daemon v1.BalancerServiceClient, args []string) error {
		ids, err := parseBrokerIDs(args...)
		if err != nil {
			return err
		}
		names := policy.NameBrokers(model.IDs[model.BrokerID](ids))
		before, err := daemon.GetStatus(cmd.Context(), &v1.GetStatusRequest{})
		if err != nil {
			return err
		}
		response, err := daemon.OrderBrokers(cmd.Context(), &v1.OrderBrokersRequest{Order: order, Brokers: ids})
		held := heldOrder(before.GetStatus(), order, ids)
		switch {
		case err != nil:
			return err
		case !*wait && held != "":
			return output.say(cmd, response, "Noted, but %s.", held)
		case !*wait:
			return output.say(cmd, response, begun+" `evenkeel status` shows how far it is.", names)
		}
		var check *v1.CheckBrokersResponse
		err = follow(cmd, func(ticker *show.Ticker) (_ bool, err error) {
			check, err = daemon.CheckBrokers(cmd.Context(), &v1.CheckBrokersRequest{Order: order, Brokers: ids})
			switch {
			case err != nil || check.GetDone():
			case held != "":
				return false, status.Error(codes.FailedPrecondition, held)
			case check.GetRun() != nil:
				ticker.Run(check.GetRun().GetRun().GetProgress())
			default:
				ticker.Verdict(check.GetVerdict())
			}
			return check.GetDone(), err
		})
		if status.Code(err) == codes.FailedPrecondition {
			return exitError{exitUnfinished, errors.New(cmp.Or(held, messageOf(err)))}
		} else if err != nil {
			return err
		}
		return output.say(cmd, check, done, names)
	})
}

// heldOrder warns of an order that does nothing now and takes effect later. It is empty if the daemon acts on it at once.
func heldOrder(s *v1.Status, order v1.Order, ids []int32) (warning string) {
	switch {
	case s.GetDryRun():
		warning = "the daemon is a dry run; it keeps the order, and carries it out once it runs without --dry-run"
	case s.GetVerdict().GetOutcome() == string(policy.Paused):
		warning = "the daemon is paused; it keeps the order, and carries it out once the pause ends"
	default:
		return ""
	}
	if order != v1.Order_ORDER_RESTORE {
		warning += "; `evenkeel broker restore " + show.IDs(ids) + "` takes it back"
	}
	return warning
}
