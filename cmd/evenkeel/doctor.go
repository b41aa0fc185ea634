package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"evenkeel/balancer/observe"
	"evenkeel/balancer/policy"
	"evenkeel/broker/admin"
	"evenkeel/broker/metrics"
	"evenkeel/broker/security"
	"evenkeel/cmd/evenkeel/show"
	"evenkeel/model"
	"evenkeel/model/units"
	v1 "evenkeel/proto/evenkeel/v1"
)

const (
	parallelScrapes = 32
	sidecarFix      = "beside each, run `evenkeel sidecar --broker-config server.properties --server DAEMON --token-file sidecar.token`"
	metricsFlag     = "--metrics-url 'http://{host}:9404/metrics'"
	metricsFix      = "have the broker export these metrics (docs/load.md), and check with `curl URL`"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check access, ACLs, metrics and sidecars, and name each fix", Args: cobra.NoArgs,
		Long:    "Check what the daemon needs, and change nothing. Give it the daemon's flags, or its configuration file.",
		Example: "  evenkeel doctor --bootstrap-server kafka:9093 --command-config client.properties\n  evenkeel doctor --config evenkeel.yaml",
	}
	var kafka kafkaFlags
	kafka.add(cmd.Flags())
	daemon, output := addDaemonFlags(cmd), outputFlag(cmd)
	configFile := cmd.Flags().String("config", "", "the daemon's configuration `file`")
	lockGroup := cmd.Flags().String("lock-group", "", "the daemon's lock `group`, if it is not the usual one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		serving, _, err := configured(*configFile)
		if err != nil {
			return err
		}
		d := &doctor{kafka: kafka.orElse(serving.kafka)}
		daemon.dataDir = cmp.Or(daemon.dataDir, serving.dataDir)
		if d.kafka.bootstrap != "" || d.kafka.commandConfig != "" {
			d.checkKafka(cmd.Context(), cmp.Or(*lockGroup, serving.lockGroup))
		}
		d.checkDaemon(cmd.Context(), daemon)
		if err := printValue(cmd, *output, d.findings, func(page *show.Page) { page.Findings(d.findings) }); err != nil {
			return err
		}
		if faults := slices.DeleteFunc(d.findings, func(f show.Finding) bool { return f.Level != show.Fault }); len(faults) > 0 {
			return fmt.Errorf("found %s, starting with: %s", units.Count(len(faults), "fault"), faults[0].What)
		}
		return nil
	}
	return cmd
}

type doctor struct {
	kafka     kafkaFlags
	clusterID string // of the cluster that was checked, if any
	findings  []show.Finding
}

func (d *doctor) find(level show.Level, what, fix string) {
	d.findings = append(d.findings, show.Finding{Level: level, What: what, Fix: fix})
}

func (d *doctor) checkKafka(ctx context.Context, lockGroup string) {
	client, err := d.kafka.client()
	var kafka *admin.Client
	if err == nil {
		kafka, err = admin.Connect(admin.Config{Seeds: client.Seeds, Options: client.Options})
	}
	var acls []admin.ACL
	if err == nil {
		defer kafka.Close()
		acls, err = kafka.CheckACLs(ctx, lockGroup)
	}
	if err != nil {
		d.find(show.Fault, err.Error(), "check --bootstrap-server, and for TLS or SASL --command-config")
		return
	}
	d.find(show.Fine, "Kafka answers", "")
	for _, acl := range acls {
		if what := strings.TrimSpace(fmt.Sprintf("%s on %s %s", acl.Operation, acl.Kind, acl.Name)); acl.Missing {
			d.find(show.Fault, fmt.Sprintf("the ACL %s is missing; it is needed to %s", what, acl.Purpose), grant(acl, client))
		} else {
			d.find(show.Fine, what+" is allowed", "")
		}
	}
	cluster, err := kafka.Describe(ctx)
	if err == nil {
		d.clusterID = cluster.ID
		d.checkBrokers(cluster)
		d.checkMetrics(ctx, cluster)
	} else if !slices.ContainsFunc(acls, func(acl admin.ACL) bool { return acl.Missing }) {
		d.find(show.Fault, err.Error(), "")
	}
}

func grant(acl admin.ACL, client security.Client) string {
	resource := "--" + acl.Kind
	if acl.Name != "" {
		resource += " " + shellWord(acl.Name)
	}
	return fmt.Sprintf("kafka-acls.sh --bootstrap-server %s --command-config ADMIN.properties --add --allow-principal %s --operation %s %s",
		shellWord(client.Seeds[0]), shellWord("User:"+cmp.Or(client.User, "NAME")), acl.Operation, resource)
}

var plainWord = regexp.MustCompile(`^[\w.:@/-]+$`)

// shellWord keeps a name from being taken for part of the command that it is pasted in.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (d *doctor) checkBrokers(cluster *model.Cluster) {
	var unreachable, down, rackless []model.BrokerID
	for _, b := range cluster.Brokers {
		switch {
		case b.Unreachable:
			unreachable = append(unreachable, b.ID)
		case b.Down:
			down = append(down, b.ID)
		case b.Rack == "":
			rackless = append(rackless, b.ID)
		}
	}
	d.find(show.Fine, fmt.Sprintf("cluster %s has %s and %s", cluster.ID, units.Count(len(cluster.Brokers), "broker"), units.Count(len(cluster.Topics), "topic")), "")
	d.findOf(unreachable, show.Fault, "no answer at the advertised address", "make the hosts in advertised.listeners reachable from here")
	d.findOf(down, show.Advice, "down", "")
	d.findOf(rackless, show.Advice, "no rack, so replicas cannot be spread over zones", "set broker.rack in server.properties")
}

func (d *doctor) findOf(ids []model.BrokerID, level show.Level, what, fix string) {
	if len(ids) > 0 {
		d.find(level, policy.NameBrokers(ids)+": "+what, fix)
	}
}

// findProblems says each problem once, with the brokers that have it.
func (d *doctor) findProblems(brokers map[string][]model.BrokerID, fix string) {
	for _, problem := range slices.Sorted(maps.Keys(brokers)) {
		if problem != "" {
			d.findOf(brokers[problem], show.Fault, problem, fix)
		}
	}
}

func (d *doctor) checkMetrics(ctx context.Context, cluster *model.Cluster) {
	if d.kafka.metricsURL == "" {
		return
	} else if err := observe.CheckMetricsURL(d.kafka.metricsURL); err != nil {
		d.find(show.Fault, err.Error(), "")
		return
	}
	up := slices.DeleteFunc(slices.Clone(cluster.Brokers), func(b model.Broker) bool { return !b.Up() })
	problems := make([]string, len(up))
	var scrapes errgroup.Group
	scrapes.SetLimit(parallelScrapes)
	for i := range up {
		scrapes.Go(func() error {
			reader := metrics.NewReader(observe.MetricsURL(d.kafka.metricsURL, &up[i]), metrics.Options{})
			_, err := reader.Read(ctx)
			problems[i] = reader.Problem()
			return err
		})
	}
	_ = scrapes.Wait() // each problem is named below
	brokers := map[string][]model.BrokerID{}
	for i, problem := range problems {
		brokers[problem] = append(brokers[problem], up[i].ID)
	}
	d.findOf(brokers[""], show.Fine, "the metrics hold all that is needed", "")
	d.findProblems(brokers, metricsFix)
}

func (d *doctor) checkDaemon(ctx context.Context, flags *daemonFlags) {
	var status *v1.Status
	err := flags.call(func(daemon v1.BalancerServiceClient) error {
		response, err := daemon.GetStatus(ctx, &v1.GetStatusRequest{})
		status = response.GetStatus()
		return err
	})
	kafkaChecked := len(d.findings) > 0
	if _, absent := errors.AsType[exitError](err); absent && kafkaChecked && flags.server == "" {
		d.find(show.Advice, "no daemon runs here, so sidecars were not checked", "start it with `evenkeel serve`, or name it with --server")
		if d.kafka.metricsURL == "" {
			d.find(show.Advice, "no metrics were checked; without them or sidecars, CPU and outbound traffic are not balanced", "give "+metricsFlag)
		}
		return
	} else if err != nil {
		d.find(show.Fault, messageOf(err), "to check Kafka without a daemon, give --bootstrap-server")
		return
	}
	if its := status.GetClusterId(); d.clusterID != "" && its != "" && its != d.clusterID {
		d.find(show.Advice, "the daemon looks after another cluster, "+its+", so sidecars were not checked", "name this cluster's daemon with --server or --data-dir")
		return
	}
	d.find(show.Fine, "the daemon answers: "+status.GetVerdict().GetOutcome(), "")
	if status.GetDryRun() {
		d.find(show.Advice, "the daemon is a dry run, and repairs nothing", "to let it act, start it without --dry-run")
	}
	if !kafkaChecked {
		d.find(show.Advice, "the ACLs were not checked", "give the daemon's --bootstrap-server and --command-config, or its --config")
	}
	for _, alert := range status.GetAlerts() {
		d.find(show.Fault, alert, "")
	}
	sources, problems := map[model.Source][]model.BrokerID{}, map[string][]model.BrokerID{}
	for _, b := range status.GetBrokers() {
		id, source, problem := model.BrokerID(b.GetId()), model.Source(b.GetSource()), show.SourceProblem(b)
		sources[source], problems[problem] = append(sources[source], id), append(problems[problem], id)
	}
	d.findOf(sources[model.SourceSidecar], show.Fine, "a sidecar reports", "")
	d.findOf(sources[model.SourceMetrics], show.Advice, "no sidecar, so the link speed is unknown unless it is configured", sidecarFix)
	d.findOf(sources[model.SourceAdmin], show.Advice, "no sidecar and no metrics, so CPU and outbound traffic are not balanced",
		sidecarFix+", or give the daemon "+metricsFlag)
	d.findProblems(problems, metricsFix)
}
