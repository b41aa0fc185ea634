package sidecar

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"evenkeel/internal/text"
	"evenkeel/model"
)

// brokerConfig is what the sidecar needs of a server.properties.
type brokerConfig struct {
	id             model.BrokerID
	logDirs        []string
	controllerOnly bool
}

func readBrokerConfig(path string) (brokerConfig, error) {
	settings, err := text.ReadProperties(path)
	if err != nil {
		return brokerConfig{}, fmt.Errorf("broker config: %w", err)
	}
	var config brokerConfig
	for dir := range strings.SplitSeq(cmp.Or(settings["log.dirs"], settings["log.dir"], "/tmp/kafka-logs"), ",") {
		if dir = strings.TrimSpace(dir); dir != "" {
			config.logDirs = append(config.logDirs, filepath.Clean(dir))
		}
	}
	roles := settings["process.roles"]
	config.controllerOnly = roles != "" && !strings.Contains(roles, "broker")

	// Where the file leaves the id to a variable or to Kafka, the formatted log dirs have it.
	for _, written := range []string{settings["node.id"], settings["broker.id"], config.stored("node.id"), config.stored("broker.id")} {
		if id, err := strconv.ParseUint(written, 10, 31); err == nil {
			config.id = model.BrokerID(id)
			return config, nil
		}
	}
	return brokerConfig{}, fmt.Errorf("broker config: %s has no numeric node.id, nor has a meta.properties in its log dirs", path)
}

// stored gives a value that Kafka wrote when it formatted the log dirs, or nothing.
func (c brokerConfig) stored(key string) string {
	for _, dir := range c.logDirs {
		if meta, err := text.ReadProperties(filepath.Join(dir, "meta.properties")); err == nil {
			return meta[key]
		}
	}
	return ""
}
