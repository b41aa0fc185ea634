package main

import (
	"github.com/spf13/cobra"

	"evenkeel/balancer/access"
	"evenkeel/broker/sidecar"
	"evenkeel/model/units"
)

func sidecarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sidecar", Short: "Run beside a broker, and report its disk, request-handler CPU and load", Args: cobra.NoArgs,
		Example: `  evenkeel sidecar --broker-config /etc/kafka/server.properties --server evenkeel.example:9290 --token-file sidecar.token`,
	}
	var (
		options sidecar.Options
		log     logFlags
	)
	daemon, flags := addDaemonFlags(cmd), cmd.Flags()
	flags.StringVar(&options.BrokerConfig, "broker-config", "", "the broker's server.properties `file`")
	flags.StringVar(&options.MetricsURL, "metrics-url", "", "the `URL` of the broker's metrics (default: its JMX exporter's, or "+sidecar.DefaultMetricsURL+")")
	flags.Var(flagOf(&options.Interval, "duration", units.ParseDuration), "interval", "the least pause between two readings of the metrics")
	flags.Var(flagOf(&options.DiskBytes, "size", units.ParseBytes), "disk-capacity", "what the broker may store, such as 2TB (default: its file systems' size)")
	flags.Float64Var(&options.Cores, "cores", 0, "the broker's CPU allowance (default: its cgroup's, or the machine's)")
	flags.Var(flagOf(&options.LinkBytesPerSec, "rate", units.ParseRate), "link-speed", "the broker's network speed, such as 10Gbit/s (default: its interface's)")
	log.add(flags)
	_ = cmd.MarkFlagRequired("broker-config") // the flag is there
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		keepHeapSmall()
		conn, err := daemon.connect(access.Sidecar)
		if err != nil {
			return err
		}
		defer conn.Close()
		options.Log = newLog(cmd.ErrOrStderr(), log.format, log.level)
		if err := sidecar.Run(cmd.Context(), options, conn); cmd.Context().Err() == nil {
			return err
		}
		return nil
	}
	return cmd
}
