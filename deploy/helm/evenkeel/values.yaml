image:
  # Build it from deploy/Dockerfile, and push it where your cluster can pull it.
  repository: ""
  tag: "" # the chart's appVersion
  pullSecrets: []

# The daemon's configuration file. bootstrap-server is the one key that must be set.
config:
  bootstrap-server: ""

# The text of client.properties, for TLS or SASL towards Kafka. It is kept in a Secret.
clientProperties: ""
# Secrets that it refers to, by name. Each is mounted at /etc/evenkeel/secrets/NAME.
secrets: []
# More variables, such as EVENKEEL_WEBHOOK_URL from a Secret.
env: []

# Without a Service the daemon listens on loopback, and is reached by kubectl exec and port-forward.
# Sidecars and Prometheus need the Service, and so one of the two kinds of TLS.
service:
  enabled: false
  # A kubernetes.io/tls Secret for the Service's name. Renewals are picked up.
  tlsSecret: ""
  # Or: a mesh or a proxy provides the TLS.
  proxyProvidesTLS: false

# A Secret with operator.token, viewer.token and sidecar.token. Without it, the daemon writes them to its volume.
tokenSecret: ""

# For the Prometheus Operator. It needs the Service and tokenSecret, and a ca.crt in tlsSecret.
serviceMonitor:
  enabled: false

storage:
  size: 2Gi
  className: ""

serviceAccountName: ""
resources:
  requests: {cpu: 100m, memory: 256Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
