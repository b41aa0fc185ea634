package realkafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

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

// newID returns a random id in Kafka's form.
func newID() string {
	var id [16]byte
	rand.Read(id[:])
	id[0] &= 0x7f // so that the text does not start with a dash, like a flag
	return base64.RawURLEncoding.EncodeToString(id[:])
}
