package realkafka

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"evenkeel/model"
)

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
