apiVersion: v2
name: evenkeel
description: Keeps an Apache Kafka cluster balanced.
version: 0.2.0
appVersion: 0.2.0
