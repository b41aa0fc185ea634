package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"evenkeel/cmd/evenkeel/show"
	"evenkeel/executor"
	"evenkeel/goals/sizing"
	"evenkeel/model"
	"evenkeel/model/units"
)

const daysPerMonth = 30

// workloadFlags describe a cluster that need not exist. But for --local-retention and --output, the others ask about one that does.
var workloadFlags = []string{"ingest", "retention", "replicas", "racks", "headroom", "disk"}

func sizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "size", Short: "Work out the brokers needed, the headroom, the growth and the heaviest topics", Args: cobra.NoArgs,
		Long: "Size a cluster at its busiest: the daemon's, one given by --bootstrap-server or --snapshot, or with --ingest one that does not exist yet.",
		Example: `  evenkeel size
  evenkeel size --snapshot cluster.json --monthly-growth 5%
  evenkeel size --ingest 9TB/day --retention 30d --replicas 3 --disk 16TB --local-retention 4h`,
	}
	var (
		options  = sizing.DefaultOptions()
		workload = sizing.Workload{Headroom: sizing.DefaultHeadroom}
		monthly  float64
	)
	source, output, flags := addSourceFlags(cmd), outputFlag(cmd), cmd.Flags()
	flags.Var(flagOf(&monthly, "share", units.ParseShare), "monthly-growth", "assume this growth of all data and traffic, in place of what the daemon has measured")
	flags.Var(flagOf(&options.PartitionBytesPerSec, "rate", units.ParseRate), "partition-rate", "the most that one partition should take in (default 25MB/s)")
	flags.Float64Var(&options.PartitionMessagesPerSec, "partition-messages", options.PartitionMessagesPerSec, "the same, as a `number` of messages a second")
	flags.Var(flagOf(&workload.IngestBytesPerSec, "rate", units.ParseRate), "ingest", "without a cluster: what producers write after compression, such as 9TB/day")
	flags.Var(flagOf(&workload.Retention, "duration", units.ParseDuration), "retention", "with --ingest: how long that is kept, such as 30d")
	flags.IntVar(&workload.Replicas, "replicas", 3, "with --ingest: the replication `factor`")
	flags.IntVar(&workload.Racks, "racks", 3, "with --ingest: the `number` of racks, of which the brokers are a multiple")
	flags.Var(flagOf(&workload.Headroom, "share", units.ParseShare), "headroom", "with --ingest: the space to add (default 35%)")
	flags.Var(flagOf(&workload.DiskBytes, "size", units.ParseBytes), "disk", "with --ingest: the disk of one broker, such as 16TB")
	flags.Var(flagOf(&workload.LocalRetention, "duration", units.ParseDuration), "local-retention", "what if tiered storage kept only this long on disk? (for a cluster, default 4h)")
	cmd.MarkFlagsRequiredTogether("ingest", "retention")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkSizeFlags(cmd); err != nil {
			return err
		}
		if flags.Changed("ingest") {
			storage, err := workload.Storage()
			if err != nil {
				return usageErrorf("%w", err)
			}
			return printValue(cmd, *output, storage, func(page *show.Page) { page.Storage(workload, storage) })
		}
		if !(options.PartitionBytesPerSec > 0 && options.PartitionMessagesPerSec >= 1) {
			return usageErrorf("--partition-rate and --partition-messages must be above zero")
		}
		cluster, settings, err := source.read(cmd)
		if err != nil {
			return err
		}
		options.Settings, options.GrowthPerDay = settings.Balancer.Goals, monthly/daysPerMonth
		options.CopyTime = func(c *model.Cluster, moves []model.Move) time.Duration {
			return executor.Duration(c, moves, settings.Balancer.Executor)
		}
		if workload.LocalRetention > 0 {
			options.LocalRetention = workload.LocalRetention
		}
		report, err := sizing.Assess(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		return printValue(cmd, *output, report, func(page *show.Page) { page.Sizing(report) })
	}
	return cmd
}

// checkSizeFlags refuses a flag that would otherwise be ignored in silence.
func checkSizeFlags(cmd *cobra.Command) (err error) {
	imagined := cmd.Flags().Changed("ingest")
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch forWorkload := slices.Contains(workloadFlags, flag.Name); {
		case flag.Name == "output" || flag.Name == "local-retention":
		case forWorkload && !imagined:
			err = usageErrorf("--%s goes with --ingest and --retention", flag.Name)
		case !forWorkload && imagined:
			err = usageErrorf("--%s is about an existing cluster, and does not go with --ingest", flag.Name)
		}
	})
	return err
}
