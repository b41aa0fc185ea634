# The daemon's settings. `evenkeel serve --help` lists the flags, each of which is also a key here.
# bootstrap-server: kafka-1:9092,kafka-2:9092
# command-config: /etc/evenkeel/client.properties
# metrics-url: http://{host}:9404/metrics
# dry-run: true
