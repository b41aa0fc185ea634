package realkafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"evenkeel/internal/testbed"
	"evenkeel/model"
)

// controllerID is far from the ids that tests give to brokers.
const controllerID model.BrokerID = 9999

// jvmFlags trade peak speed for a quick start and little memory.
var jvmFlags = []string{
	"-Xms64m", "-Xmn32m", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
	"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true",
}

// node is a broker or the controller, running or not.
type node struct {
	port, metricsPort testbed.Port
	listeners         map[string]testbed.Port // the further ones
	process           *process
}

func (c *Cluster) nodeDir(id model.BrokerID) string {
	return filepath.Join(c.dir, fmt.Sprintf("node-%d", id))
}

// PropertiesFile is the path of a broker's server.properties.
func (c *Cluster) PropertiesFile(id model.BrokerID) string {
	return filepath.Join(c.nodeDir(id), "server.properties")
}

// LogDirs lists a broker's log dirs.
func (c *Cluster) LogDirs(id model.BrokerID) []string {
	dirs := make([]string, cmp.Or(c.spec.LogDirs, 1))
	for i := range dirs {
		dirs[i] = filepath.Join(c.nodeDir(id), fmt.Sprintf("disk-%d", i+1))
	}
	return dirs
}

// metadataDir is apart from the log dirs, so that any of those can fail without ending the broker.
func (c *Cluster) metadataDir(id model.BrokerID) string {
	return filepath.Join(c.nodeDir(id), "metadata")
}

func (c *Cluster) remoteDir() string    { return filepath.Join(c.dir, "remote") }
func (c *Cluster) exporterFile() string { return filepath.Join(c.dir, "exporter.yml") }

// addNode reserves a new node's ports and writes its files.
func (c *Cluster) addNode(id model.BrokerID) (err error) {
	n := &node{listeners: map[string]testbed.Port{}}
	c.nodes[id] = n
	if n.port, err = testbed.ReservePort(); err != nil {
		return err
	}
	for name := range c.spec.Listeners {
		if n.listeners[name], err = testbed.ReservePort(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.nodeDir(id), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(c.PropertiesFile(id), testbed.FormatProperties(c.properties(id)), 0o644); err != nil {
		return err
	}
	if id == controllerID {
		return nil
	}
	if n.metricsPort, err = testbed.ReservePort(); err != nil {
		return err
	}
	return c.formatBroker(id)
}

// formatBroker does without Kafka's storage tool, and its JVM: a broker's dirs need only say whose they are.
func (c *Cluster) formatBroker(id model.BrokerID) (err error) {
	for _, dir := range append(c.LogDirs(id), c.metadataDir(id)) {
		meta := testbed.FormatProperties(map[string]string{
			"version": "1", "cluster.id": c.id, "node.id": strconv.Itoa(int(id)), "directory.id": newID(),
		})
		err = errors.Join(err, os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "meta.properties"), meta, 0o644))
	}
	return err
}

// formatController uses the storage tool, which also turns on the features that a new cluster has.
func (c *Cluster) formatController(ctx context.Context) error {
	return run(ctx, c.nodeDir(controllerID), c.java("kafka.tools.StorageTool", "format", "-t", c.id, "-c", c.PropertiesFile(controllerID))...)
}

func (c *Cluster) launch(id model.BrokerID) (err error) {
	n := c.nodes[id]
	args := []string{"kafka.Kafka", c.PropertiesFile(id)}
	if id != controllerID {
		args = slices.Insert(args, 0, fmt.Sprintf("-javaagent:%s=%s:%s", c.install.exporter(), n.metricsPort.Addr, c.exporterFile()))
	}
	n.process, err = spawn(c.nodeDir(id), c.java(args...)...)
	return err
}

func (c *Cluster) java(args ...string) []string {
	return slices.Concat([]string{"java", "-Djava.io.tmpdir=" + c.dir, "-cp", c.install.classPath()}, jvmFlags, args)
}

func (c *Cluster) properties(id model.BrokerID) map[string]string {
	properties := map[string]string{
		"node.id":                          strconv.Itoa(int(id)),
		"controller.quorum.voters":         fmt.Sprintf("%d@%s", controllerID, c.nodes[controllerID].port.Addr),
		"controller.listener.names":        "CONTROLLER",
		"listener.security.protocol.map":   "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
		"metadata.log.dir":                 c.metadataDir(id),
		"remote.log.storage.system.enable": "true",
		"num.network.threads":              "2",
	}
	if id == controllerID {
		properties["process.roles"] = "controller"
		properties["listeners"] = "CONTROLLER://" + c.nodes[id].port.Addr
		properties["log.dirs"] = c.metadataDir(id)
		for _, key := range controllerKeys {
			if value, ok := c.spec.Properties[key]; ok {
				properties[key] = value
			}
		}
		maps.Copy(properties, c.spec.ControllerProperties)
		return properties
	}
	internalReplicas := strconv.Itoa(min(3, c.spec.Brokers))
	maps.Copy(properties, map[string]string{
		"process.roles": "broker",
		"listeners":     "PLAINTEXT://" + c.nodes[id].port.Addr,
		"log.dirs":      strings.Join(c.LogDirs(id), ","),
		"broker.rack":   c.spec.Rack(id),

		"auto.create.topics.enable":        "false",
		"log.cleaner.dedupe.buffer.size":   "2097152", // the default takes 128 MiB of the heap
		"offsets.topic.num.partitions":     "3",
		"offsets.topic.replication.factor": internalReplicas,
		"group.initial.rebalance.delay.ms": "0",

		// A broker is let in at a heartbeat, and tries again that much later if the controller is not up yet.
		"broker.heartbeat.interval.ms":    "500",
		"log.retention.check.interval.ms": "500",
		"log.initial.task.delay.ms":       "500",
		"log.segment.delete.delay.ms":     "1000",

		"remote.log.storage.manager.class.name":     "org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
		"rsm.config.dir":                            c.remoteDir(),
		"remote.log.manager.task.interval.ms":       "500",
		"remote.log.metadata.manager.listener.name": "PLAINTEXT",

		"rlmm.config.remote.log.metadata.topic.num.partitions":     "3",
		"rlmm.config.remote.log.metadata.topic.replication.factor": internalReplicas,
	})
	for name, protocol := range c.spec.Listeners {
		properties["listeners"] += "," + name + "://" + c.nodes[id].listeners[name].Addr
		properties["listener.security.protocol.map"] += "," + name + ":" + protocol
	}
	maps.Copy(properties, c.spec.Properties)
	return properties
}

// controllerKeys are the properties of a Spec that the controller acts on.
var controllerKeys = []string{
	"auto.leader.rebalance.enable", "leader.imbalance.check.interval.seconds", "broker.session.timeout.ms",
	"min.insync.replicas", "unclean.leader.election.enable",
}

// newID returns a random id in Kafka's form.
func newID() string {
	var id [16]byte
	rand.Read(id[:])
	id[0] &= 0x7f // so that the text does not start with a dash, like a flag
	return base64.RawURLEncoding.EncodeToString(id[:])
}
