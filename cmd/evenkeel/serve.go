package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"evenkeel/balancer"
	"evenkeel/balancer/api"
	"evenkeel/balancer/monitor"
	"evenkeel/balancer/observe"
	"evenkeel/balancer/store"
	"evenkeel/cmd/evenkeel/config"
)

// serveFlags holds the daemon's flags. Each is also a key of the configuration file, and a variable.
type serveFlags struct {
	set *pflag.FlagSet

	configFile, dataDir, lockGroup, webhookURL string
	dryRun                                     bool
	kafka                                      kafkaFlags
	port                                       portFlags
	log                                        logFlags
}

func newServeFlags(flags *pflag.FlagSet) *serveFlags {
	f := &serveFlags{set: flags}
	f.kafka.add(flags)
	flags.StringVar(&f.configFile, "config", "", "a YAML `file` of settings, read again at SIGHUP")
	flags.StringVar(&f.dataDir, "data-dir", defaultDataDir(), "the `dir` for the journal, the history and the tokens")
	flags.BoolVar(&f.dryRun, "dry-run", false, "decide and record everything, and change nothing in Kafka")
	flags.StringVar(&f.lockGroup, "lock-group", "evenkeel", "the consumer `group` that lets only one daemon act")
	flags.StringVar(&f.webhookURL, "webhook-url", "", "a Slack-compatible `URL` to post events to; keep it secret, in the file or a variable")
	f.port.add(flags)
	f.log.add(flags)
	return f
}

// load reads the file and the variables, and fills in the flags that were not given.
func (f *serveFlags) load() (*config.Config, error) {
	settings, err := f.reload()
	if err != nil {
		return nil, err
	}
	return settings, settings.SetFlags(f.set)
}

func (f *serveFlags) reload() (*config.Config, error) {
	return config.Load(cmp.Or(f.configFile, os.Getenv("EVENKEEL_CONFIG")), os.Environ(), f.set)
}

// configured is how a daemon with that configuration file, which may be none, would be set up here.
func configured(configFile string) (*serveFlags, *config.Config, error) {
	f := newServeFlags(pflag.NewFlagSet("serve", pflag.ContinueOnError))
	f.configFile = configFile
	settings, err := f.load()
	return f, settings, err
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the daemon, which keeps the cluster balanced", Args: cobra.NoArgs,
		Long: "Run the daemon. Unasked, it heals the cluster, fills new brokers and evens out load.\n" +
			"Each flag is also a key of the configuration file, and a variable such as EVENKEEL_DATA_DIR.",
		Example: `  evenkeel serve --bootstrap-server kafka:9092 --dry-run
  evenkeel serve --bootstrap-server kafka:9093 --command-config client.properties --metrics-url 'http://{host}:9404/metrics'`,
	}
	flags := newServeFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		keepHeapSmall()
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		defer signal.Stop(hangups)
		settings, err := flags.load()
		if err != nil {
			return err
		}
		return flags.serve(cmd.Context(), settings, hangups, newLog(cmd.ErrOrStderr(), flags.log.format, flags.log.level))
	}
	return cmd
}

// serve wires the daemon's parts together, and runs them until ctx ends.
func (f *serveFlags) serve(ctx context.Context, settings *config.Config, hangups <-chan os.Signal, log *slog.Logger) (err error) {
	var webhook *monitor.Webhook
	if f.webhookURL != "" {
		if webhook, err = monitor.NewWebhook(f.webhookURL, log); err != nil {
			return err
		}
	}
	if err := f.port.check(); err != nil {
		return err
	}
	kafka, err := f.kafka.connect()
	if err != nil {
		return err
	}
	defer kafka.Close()
	clusterID, err := kafka.ClusterID(ctx)
	if err != nil {
		return err
	}
	stored, err := store.Open(f.dataDir, clusterID)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	port, err := f.port.open(f.dataDir)
	if err != nil {
		return err
	}
	defer port.Close()

	observing := settings.Observe
	observing.MetricsURL, observing.History, observing.Log = f.kafka.metricsURL, stored, log
	observer, err := observe.New(kafka, observing)
	if err != nil {
		return err
	}
	defer observer.Close()
	instance, err := stored.Instance()
	if err != nil {
		return err
	}
	loop, err := balancer.New(balancer.Options{
		Observer: observer, Kafka: kafka, Store: stored, Lock: kafka.Lock(f.lockGroup, instance, daemonName(port)),
		Settings: settings.Balancer, DryRun: f.dryRun, Log: log,
	})
	if err != nil {
		return err
	}

	var parts sync.WaitGroup
	defer parts.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log.Info("serving", "address", port.Addr().String(), "cluster", clusterID, "data-dir", f.dataDir, "version", version, "dry-run", f.dryRun)
	parts.Go(func() { loop.Run(ctx) })
	parts.Go(func() { f.reloadAt(ctx, hangups, settings, loop, log) })
	if webhook != nil {
		parts.Go(func() { webhook.Follow(ctx, loop) })
	}
	server := api.NewServer(ctx, api.Options{Balancer: loop, Observer: observer, Guard: port.guard, Version: version, Log: log})
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(port); ctx.Err() == nil {
		return err
	}
	return nil
}

func daemonName(port net.Listener) string {
	host, _ := os.Hostname() // the address alone will do
	return fmt.Sprintf("%s (%s)", host, port.Addr())
}

func (f *serveFlags) reloadAt(ctx context.Context, hangups <-chan os.Signal, started *config.Config, loop *balancer.Balancer, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		settings, err := f.reload()
		if err == nil {
			err = loop.Reload(ctx, settings.Balancer)
		}
		if err != nil {
			log.Error("the configuration stays as it was", "error", err)
		} else if keys := settings.NeedsRestart(started); len(keys) > 0 {
			log.Warn("these keys take effect only at the next start", "keys", keys)
		}
	}
}
