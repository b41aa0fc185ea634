# Rules for the Prometheus JMX exporter: the beans that a balancer reads, under the names that
# Strimzi gives them. A scrape costs by the bean, so nothing else is asked for.
lowercaseOutputName: true
includeObjectNames:
  - kafka.server:type=BrokerTopicMetrics,name=Bytes*PerSec,*
  - kafka.server:type=BrokerTopicMetrics,name=MessagesInPerSec,*
  - kafka.server:type=BrokerTopicMetrics,name=Total*RequestsPerSec,*
  - kafka.server:type=BrokerTopicMetrics,name=Replication*
  - kafka.server:type=BrokerTopicMetrics,name=Reassignment*
  - kafka.server:type=BrokerTopicMetrics,name=RemoteLogSizeBytes,*
  - kafka.server:type=BrokerTopicMetrics,name=RemoteCopyLagBytes,*
  - kafka.server:type=BrokerTopicMetrics,name=RemoteCopyErrorsPerSec,*
  - kafka.server:type=BrokerTopicMetrics,name=BuildRemoteLogAuxStateErrorsPerSec
  - kafka.server:type=KafkaRequestHandlerPool,name=*RequestHandlerAvgIdlePercent
  - kafka.server:type=ReplicaManager,name=IsrShrinksPerSec
  - kafka.server:type=ReplicaManager,name=UnderReplicatedPartitions
  - kafka.network:type=RequestMetrics,name=RequestsPerSec,request=Produce,*
  - kafka.network:type=RequestMetrics,name=RequestsPerSec,request=Fetch*,*
  - kafka.network:type=RequestMetrics,name=TotalTimeMs,request=Produce
  - kafka.log:type=Log,name=Size,*
  - kafka.log:type=Log,name=LogEndOffset,*
rules:
  - pattern: ^kafka\.server<type=BrokerTopicMetrics, name=(BytesIn|BytesOut|MessagesIn|TotalProduceRequests|TotalFetchRequests|RemoteCopyErrors)PerSec, topic=([^>]+)><>Count
    name: kafka_server_brokertopicmetrics_$1_total
    labels: {topic: $2}
    type: COUNTER
    cache: true
  - pattern: ^kafka\.server<type=(BrokerTopicMetrics|ReplicaManager), name=(?!BytesRejected|TotalShare)(\w+)PerSec><>Count
    name: kafka_server_$1_$2_total
    type: COUNTER
    cache: true
  - pattern: ^kafka\.server<type=BrokerTopicMetrics, name=(\w+), topic=([^>]+)><>Value
    name: kafka_server_brokertopicmetrics_$1
    labels: {topic: $2}
    type: GAUGE
    cache: true
  - pattern: ^kafka\.server<type=(BrokerTopicMetrics|ReplicaManager), name=(\w+)><>Value
    name: kafka_server_$1_$2
    type: GAUGE
    cache: true
  - pattern: ^kafka\.server<type=KafkaRequestHandlerPool, name=(\w+)><>Count
    name: kafka_server_kafkarequesthandlerpool_$1_count_total
    type: COUNTER
    cache: true
  - pattern: ^kafka\.server<type=KafkaRequestHandlerPool, name=(\w+)Percent><>MeanRate
    name: kafka_server_kafkarequesthandlerpool_$1_percent
    type: GAUGE
    cache: true
  - pattern: ^kafka\.network<type=RequestMetrics, name=RequestsPerSec, request=(Produce|Fetch|FetchConsumer|FetchFollower), version=(\d+)><>Count
    name: kafka_network_requestmetrics_requests_total
    labels: {request: $1, version: $2}
    type: COUNTER
    cache: true
  - pattern: ^kafka\.network<type=RequestMetrics, name=TotalTimeMs, request=Produce><>Count
    name: kafka_network_requestmetrics_totaltimems_count_total
    labels: {request: Produce}
    type: COUNTER
    cache: true
  - pattern: ^kafka\.network<type=RequestMetrics, name=TotalTimeMs, request=Produce><>(50|75|95|98|99|999)thPercentile
    name: kafka_network_requestmetrics_totaltimems
    labels: {request: Produce, quantile: 0.$1}
    type: GAUGE
    cache: true
  - pattern: ^kafka\.log<type=Log, name=(\w+), topic=([^,]+), partition=(\d+)><>Value
    name: kafka_log_log_$1
    labels: {topic: $2, partition: $3}
    type: GAUGE
    cache: true
