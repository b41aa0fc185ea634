# Each alert is tested while it must be quiet, and then while it must fire.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="evenkeel"}', values: 1x10 0x20}
    alert_rule_test:
      - {alertname: EvenkeelDown, eval_time: 15m}
      - alertname: EvenkeelDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: "evenkeel", severity: "warning"}
            exp_annotations:
              summary: The daemon does not answer, so nothing heals the cluster.
              action: Read its log and start it again. It takes up any moves in flight, which stay throttled until then.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_outcome{outcome="unreachable"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: EvenkeelCannotSeeKafka, eval_time: 12m}
      - alertname: EvenkeelCannotSeeKafka
        eval_time: 20m
        exp_alerts:
          - exp_labels: {outcome: "unreachable", severity: "warning"}
            exp_annotations:
              summary: The daemon cannot read its cluster.
              action: Run `evenkeel status` for the cause, and `evenkeel doctor` for the fix.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_acting{instance="a"}', values: 1x20 0x20}
      - {series: 'evenkeel_acting{instance="b"}', values: 0x40}
      - {series: 'evenkeel_dry_run{instance="a"}', values: 0x40}
      - {series: 'evenkeel_dry_run{instance="b"}', values: 0x40}
    alert_rule_test:
      - {alertname: EvenkeelNobodyActs, eval_time: 19m}
      - alertname: EvenkeelNobodyActs
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations:
              summary: No daemon holds the cluster's lock.
              action: Run `evenkeel status`, which names the holder or the reason. The lock needs __consumer_offsets online.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_work_waiting{outcome="outage"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: EvenkeelOutage, eval_time: 12m}
      - alertname: EvenkeelOutage
        eval_time: 20m
        exp_alerts:
          - exp_labels: {outcome: "outage", severity: "critical"}
            exp_annotations:
              summary: Too many brokers are down to be repaired unasked.
              action: Bring them back. If they are gone for good, run `evenkeel broker remove IDS`.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_broker_load{broker="3", dimension="disk"}', values: 70x40 90x40}
      - {series: 'evenkeel_broker_load_limit{broker="3", dimension="disk"}', values: 80x80}
    alert_rule_test:
      - {alertname: EvenkeelBrokerPastLimit, eval_time: 50m}
      - alertname: EvenkeelBrokerPastLimit
        eval_time: 75m
        exp_alerts:
          - exp_labels: {broker: "3", dimension: "disk", severity: "critical"}
            exp_annotations:
              summary: Broker 3 is past its disk limit.
              action: Run `evenkeel status` for what is in the way, and `evenkeel size` for the brokers to add.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_alerts', values: 1x10 0x5 2x20}
    alert_rule_test:
      - {alertname: EvenkeelNeedsOperator, eval_time: 25m}
      - alertname: EvenkeelNeedsOperator
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations:
              summary: A repair is held back, a move is held, or a setting could not be restored.
              action: Run `evenkeel status`, which lists each with its cause.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_work_waiting{outcome="proposed"}', values: 1x70}
    alert_rule_test:
      - {alertname: EvenkeelPlanWaits, eval_time: 30m}
      - alertname: EvenkeelPlanWaits
        eval_time: 65m
        exp_alerts:
          - exp_labels: {outcome: "proposed", severity: "info"}
            exp_annotations:
              summary: A proposed plan waits for an operator.
              action: Take its id from `evenkeel status`, read it with `evenkeel plan ID`, and run `evenkeel apply ID`.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_run_active', values: 1x120}
      - {series: 'evenkeel_run_copied_bytes', values: 0+10x20 200x100}
      - {series: 'evenkeel_outcome{outcome="paused"}', values: 0x20 1x60 0x40}
    alert_rule_test:
      - {alertname: EvenkeelRunStalled, eval_time: 75m}
      - alertname: EvenkeelRunStalled
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations:
              summary: The run in progress copies nothing.
              action: Run `evenkeel status` for what it waits for. Raise `evenkeel throttle`, or run `evenkeel cancel`.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_stray_throttles', values: 2x70}
    alert_rule_test:
      - {alertname: EvenkeelStrayThrottle, eval_time: 30m}
      - alertname: EvenkeelStrayThrottle
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: "info"}
            exp_annotations:
              summary: Kafka has a throttle that no move needs, which slows replicas that recover.
              action: Unless it is meant, run the command that `evenkeel status` prints.
  - interval: 1m
    input_series:
      - {series: 'evenkeel_goal_unknown{goal="cpu"}', values: 0x30 1x60}
      - {series: 'evenkeel_goal_unknown{goal="network-out"}', values: 1x90}
    alert_rule_test:
      - {alertname: EvenkeelLoadUnknown, eval_time: 45m}
      - alertname: EvenkeelLoadUnknown
        eval_time: 70m
        exp_alerts:
          - exp_labels: {goal: "cpu", severity: "info"}
            exp_annotations:
              summary: The data for the cpu goal has stopped coming.
              action: Run `evenkeel doctor`, which names the sidecar or the metric that is missing.
