package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"evenkeel/balancer"
	"evenkeel/balancer/observe"
	"evenkeel/cmd/evenkeel/config"
	"evenkeel/internal/text"
	"evenkeel/model"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

// sourceFlags says where a command's picture of the cluster comes from: a file, Kafka itself, or else the daemon.
type sourceFlags struct {
	snapshot, configFile string
	kafka                kafkaFlags
	daemon               *daemonFlags
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	s := &sourceFlags{daemon: addDaemonFlags(cmd)}
	s.kafka.add(cmd.Flags())
	cmd.Flags().StringVar(&s.snapshot, "snapshot", "", "read the cluster from a `file` that evenkeel snapshot has written")
	cmd.Flags().StringVar(&s.configFile, "config", "", "without a daemon: take goals, limits and capacities from its configuration `file`")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "bootstrap-server", "server")
	return s
}

// fromDaemon reports whether neither a file nor a cluster is named.
func (s *sourceFlags) fromDaemon() bool {
	return s.snapshot == "" && s.configFile == "" && s.kafka == kafkaFlags{}
}

// read returns the cluster, and the settings that a daemon would have here.
func (s *sourceFlags) read(cmd *cobra.Command) (*model.Cluster, *config.Config, error) {
	serving, settings, err := configured(s.configFile)
	if err != nil {
		return nil, nil, err
	}
	var cluster *model.Cluster
	switch {
	case s.snapshot != "":
		cluster, err = readSnapshot(s.snapshot)
	case s.fromDaemon():
		err = s.daemon.call(func(daemon v1.BalancerServiceClient) (err error) {
			cluster, err = readDaemon(cmd.Context(), daemon, &settings.Balancer)
			return err
		})
	default:
		cluster, err = observeOnce(cmd, s.kafka.orElse(serving.kafka), settings.Observe)
	}
	return cluster, settings, err
}

// readDaemon also takes the daemon's limits and throttle, in place of this machine's.
func readDaemon(ctx context.Context, daemon v1.BalancerServiceClient, settings *balancer.Settings) (*model.Cluster, error) {
	response, err := daemon.GetStatus(ctx, &v1.GetStatusRequest{})
	if err != nil {
		return nil, err
	}
	settings.Goals.Limits, settings.Executor.Rate = proto.LimitsOf(response.GetStatus().GetLimits()), response.GetStatus().GetPinnedThrottle()
	var data bytes.Buffer
	if err := streamSnapshot(ctx, daemon, &data); err != nil {
		return nil, err
	}
	return model.ParseSnapshot(data.Bytes())
}

func readSnapshot(path string) (*model.Cluster, error) {
	data, err := text.Read(path, model.MaxSnapshotBytes)
	if err != nil {
		return nil, err
	}
	cluster, err := model.ParseSnapshot(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cluster, nil
}

func observeOnce(cmd *cobra.Command, flags kafkaFlags, options observe.Options) (*model.Cluster, error) {
	kafka, err := flags.connect()
	if err != nil {
		return nil, err
	}
	defer kafka.Close()
	options.MetricsURL, options.Log = flags.metricsURL, newLog(cmd.ErrOrStderr(), textLogs, slog.LevelWarn)
	return observe.Once(cmd.Context(), kafka, options)
}

func streamSnapshot(ctx context.Context, daemon v1.BalancerServiceClient, to io.Writer) error {
	stream, err := daemon.GetSnapshot(ctx, &v1.GetSnapshotRequest{})
	for err == nil {
		var part *v1.GetSnapshotResponse
		if part, err = stream.Recv(); err == nil {
			_, err = to.Write(part.GetJson())
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
