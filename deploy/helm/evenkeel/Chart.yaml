apiVersion: v2
name: evenkeel
description: Keeps an Apache Kafka cluster balanced.
version: 0.1.0
appVersion: 0.1.0
