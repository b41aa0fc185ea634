# For a Strimzi cluster named my-cluster, in the same namespace, with a listener on 9093 that authenticates by TLS
# and with metricsConfig set. No container can be added to its brokers, so the daemon reads their metrics.
config:
  bootstrap-server: my-cluster-kafka-bootstrap:9093
  metrics-url: http://{host}:9404/metrics

secrets: [my-cluster-cluster-ca-cert, evenkeel]
clientProperties: |
  security.protocol=SSL
  ssl.ca.location=/etc/evenkeel/secrets/my-cluster-cluster-ca-cert/ca.crt
  ssl.certificate.location=/etc/evenkeel/secrets/evenkeel/user.crt
  ssl.key.location=/etc/evenkeel/secrets/evenkeel/user.key

# Makes the KafkaUser "evenkeel", whose Secret is named above.
strimzi:
  cluster: my-cluster
  apiVersion: kafka.strimzi.io/v1
  acls: true # false where the cluster has no authorization
