# Scrape the daemon under a job whose name holds "evenkeel".
groups:
  - name: evenkeel
    rules:
      - alert: EvenkeelDown
        expr: up{job=~".*evenkeel.*"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The daemon does not answer, so nothing heals the cluster.
          action: Read its log and start it again. It takes up any moves in flight, which stay throttled until then.
      - alert: EvenkeelCannotSeeKafka
        expr: evenkeel_outcome{outcome="unreachable"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The daemon cannot read its cluster.
          action: Run `evenkeel status` for the cause, and `evenkeel doctor` for the fix.
      - alert: EvenkeelNobodyActs
        expr: max without (instance, pod) (evenkeel_acting + evenkeel_dry_run) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No daemon holds the cluster's lock.
          action: Run `evenkeel status`, which names the holder or the reason. The lock needs __consumer_offsets online.
      - alert: EvenkeelOutage
        expr: evenkeel_outcome{outcome="outage"} == 1 or evenkeel_work_waiting{outcome="outage"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Too many brokers are down to be repaired unasked.
          action: Bring them back. If they are gone for good, run `evenkeel broker remove IDS`.
      - alert: EvenkeelBrokerPastLimit
        expr: evenkeel_broker_load > evenkeel_broker_load_limit
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: Broker {{ $labels.broker }} is past its {{ $labels.dimension }} limit.
          action: Run `evenkeel status` for what is in the way, and `evenkeel size` for the brokers to add.
      - alert: EvenkeelNeedsOperator
        expr: evenkeel_alerts > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A repair is held back, a move is held, or a setting could not be restored.
          action: Run `evenkeel status`, which lists each with its cause.
      - alert: EvenkeelPlanWaits
        expr: evenkeel_work_waiting{outcome="proposed"} > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: A proposed plan waits for an operator.
          action: Take its id from `evenkeel status`, read it with `evenkeel plan ID`, and run `evenkeel apply ID`.
      - alert: EvenkeelRunStalled
        expr: evenkeel_run_active == 1 and changes(evenkeel_run_copied_bytes[30m]) == 0 unless ignoring (outcome) evenkeel_outcome{outcome="paused"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The run in progress copies nothing.
          action: Run `evenkeel status` for what it waits for. Raise `evenkeel throttle`, or run `evenkeel cancel`.
      - alert: EvenkeelStrayThrottle
        expr: evenkeel_stray_throttles > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Kafka has a throttle that no move needs, which slows replicas that recover.
          action: Unless it is meant, run the command that `evenkeel status` prints.
      - alert: EvenkeelLoadUnknown
        expr: evenkeel_goal_unknown == 1 and max_over_time((1 - evenkeel_goal_unknown)[1d:5m]) == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: The data for the {{ $labels.goal }} goal has stopped coming.
          action: Run `evenkeel doctor`, which names the sidecar or the metric that is missing.
