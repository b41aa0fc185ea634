package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"evenkeel/balancer/access"
	"evenkeel/balancer/policy"
	"evenkeel/cmd/evenkeel/show"
	"evenkeel/internal/demo"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

const (
	// The daemon waits for more brokers to join before it fills any, which gives the story its turn.
	storyWaits   = "waits: {join: 10m}\n"
	shortWaits   = "waits: {join: 1s, settle: 1s}\n"
	demoPatience = 2 * time.Minute
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", Short: "See the whole product at work on a cluster of its own", Args: cobra.NoArgs,
		Example: "  evenkeel demo\n  evenkeel demo --stay",
	}
	stay := cmd.Flags().Bool("stay", false, "keep the cluster and the daemon up to play with, until Ctrl-C")
	onKafka := cmd.Flags().Bool("kafka", false, "use real Apache Kafka, which needs Java 17 and Maven")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		for _, variable := range os.Environ() { // they may name a real cluster or daemon
			if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "EVENKEEL_") {
				_ = os.Unsetenv(name)
			}
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP) // a terminal that is closed leaves nothing behind either
		defer stop()
		cmd.SetContext(ctx)
		s := &story{cmd: cmd, page: show.NewPage(cmd.OutOrStdout()), hangups: make(chan os.Signal, 1)}
		start := demo.Embedded
		if *onKafka {
			start = demo.Kafka
		}
		if s.stage, err = start(ctx, func(step string) { s.page.Line(show.Dim, "%s...", step) }); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.stage.Close()) }()
		if s.dataDir, err = os.MkdirTemp("", "evenkeel-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(s.dataDir)
		if err := s.play(*stay); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		return nil
	}
	return cmd
}

// story runs a real daemon, real sidecars and the real commands, all in this process.
type story struct {
	cmd     *cobra.Command
	page    *show.Page
	stage   *demo.Stage
	dataDir string
	hangups chan os.Signal
}

func (s *story) play(stay bool) error {
	if err := s.configure(storyWaits); err != nil {
		return err
	}
	daemon, settings, err := configured(s.configFile())
	if err != nil {
		return err
	}
	daemon.kafka.bootstrap, daemon.dataDir, daemon.port.listen = strings.Join(s.stage.Bootstrap(), ","), s.dataDir, "127.0.0.1:0"

	ctx, end := context.WithCancel(s.cmd.Context())
	defer end()
	cast, ctx := errgroup.WithContext(ctx)
	cast.Go(func() error {
		return daemon.serve(ctx, settings, s.hangups, newLog(s.cmd.ErrOrStderr(), textLogs, slog.LevelError))
	})
	cast.Go(func() error {
		defer end()
		if err := s.await(ctx, func(*v1.Status) bool { return true }); err != nil {
			return err
		}
		for _, id := range s.stage.Running() {
			cast.Go(func() error {
				return execute(ctx, io.Discard, io.Discard, "sidecar", "--data-dir", s.dataDir, "--broker-config", s.stage.PropertiesFile(id),
					"--metrics-url", testbed.MetricsURL(s.stage, id), "--disk-capacity", s.stage.DiskCapacity)
			})
		}
		if err := s.tell(ctx); err != nil || !stay {
			return err
		}
		return s.stay(ctx)
	})
	return cast.Wait()
}

func (s *story) configFile() string { return filepath.Join(s.dataDir, "evenkeel.yaml") }

func (s *story) configure(yaml string) error {
	return os.WriteFile(s.configFile(), []byte(yaml+"moves: {throttle: "+s.stage.Throttle+"}\n"), 0o600)
}

func (s *story) tell(ctx context.Context) error {
	s.page.Line(show.Dim, "The daemon and a sidecar beside each broker are measuring the load...")
	if err := s.await(ctx, func(status *v1.Status) bool {
		return status.GetActing() && !slices.ContainsFunc(status.GetAssessment().GetGoals(), (*v1.Standing).GetUnknown) &&
			!slices.ContainsFunc(status.GetBrokers(), func(b *v1.Broker) bool { return b.GetSource() != string(model.SourceSidecar) })
	}); err != nil {
		return err
	}
	s.scene("Three brokers carry everything, and three have just joined.", "status")
	if err := s.run(ctx, "status"); err != nil {
		return err
	}

	s.scene("The daemon would fill them unasked in a while. A dry run shows how: a move copies only the local hotset.", "plan")
	var plan *v1.Plan
	if err := s.call(func(daemon v1.BalancerServiceClient) (err error) {
		plan, err = daemonPlan(ctx, daemon, &v1.CreatePlanRequest{}, nil, false)
		return err
	}); err != nil {
		return err
	}
	s.page.Plan(plan, nil)

	s.scene("The moves run under a throttle, which is taken off afterwards.", "apply "+plan.GetId()+" --wait")
	if err := errors.Join(s.run(ctx, "apply", plan.GetId(), "--wait"), s.configure(shortWaits)); err != nil {
		return err
	}
	s.hangups <- syscall.SIGHUP
	if err := s.await(ctx, func(status *v1.Status) bool {
		return !slices.ContainsFunc(status.GetBrokers(), func(b *v1.Broker) bool { return b.GetRole() == string(policy.Filling) })
	}); err != nil {
		return err
	}
	s.scene("The same brokers, afterwards.", "status")
	return s.run(ctx, "status")
}

func (s *story) scene(words, command string) {
	s.page.Blank()
	s.page.Line(show.Cyan, "# %s", words)
	s.page.Line(show.Bold, "$ evenkeel %s", command)
}

func (s *story) run(ctx context.Context, args ...string) error {
	return execute(ctx, s.cmd.OutOrStdout(), s.cmd.ErrOrStderr(), append(args, "--data-dir", s.dataDir)...)
}

func (s *story) call(use func(v1.BalancerServiceClient) error) error {
	return (&daemonFlags{dataDir: s.dataDir}).call(use)
}

func (s *story) stay(ctx context.Context) error {
	local := readSignpost(s.dataDir)
	s.page.Blank()
	s.page.Line(show.Cyan, "# The daemon goes on acting by itself. Ctrl-C ends the demo.")
	s.page.Line(show.Plain, "Web page: %s (its token is in %s)", local.Server, local.Tokens.File(access.Operator))
	s.page.Line(show.Plain, "Kafka:    %s", s.stage.Bootstrap()[0])
	s.page.Line(show.Plain, "In another terminal:")
	s.page.Line(show.Bold, "  export EVENKEEL_DATA_DIR=%s", s.dataDir)
	s.page.Line(show.Bold, "  evenkeel broker remove 6 --wait")
	<-ctx.Done()
	return nil
}

// await asks for the status until it is as wanted.
func (s *story) await(ctx context.Context, wanted func(*v1.Status) bool) error {
	return testbed.Await(ctx, s.stage, demoPatience, func() error {
		if readSignpost(s.dataDir).Server == "" {
			return errors.New("the daemon has not started")
		}
		return s.call(func(daemon v1.BalancerServiceClient) error {
			response, err := daemon.GetStatus(ctx, &v1.GetStatusRequest{})
			if status := response.GetStatus(); err == nil && !wanted(status) {
				return errors.New("the daemon is still " + status.GetVerdict().GetOutcome() + ": " + status.GetVerdict().GetDetail())
			}
			return err
		})
	})
}
