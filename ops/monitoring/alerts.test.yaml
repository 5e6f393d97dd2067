# promtool test rules ops/monitoring/alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a sound pipeline, with a short outage of its sink, raises nothing
    interval: 1m
    input_series:
      - {series: 'relay_status_age_seconds{instance="1"}', values: 0x20}
      - {series: 'relay_healthy{instance="1",pipeline="a"}', values: 1x4 0x3 1x11}
      - {series: 'relay_problems{instance="1",pipeline="a",stage="sink:kafka"}', values: 0x4 1x3 0x11}
      - {series: 'relay_backlog_events{instance="1",pipeline="a"}', values: 0x4 500+500x3 0x11}
      - {series: 'relay_sink_backlog_oldest_age_seconds{instance="1",pipeline="a",sink="kafka"}', values: 0x4 60+60x3 0x11}
      - {series: 'relay_max_backlog_age_seconds{instance="1",pipeline="a"}', values: 900x20}
      - {series: 'relay_wal_held_bytes{instance="1",pipeline="a"}', values: 1024x20}
      - {series: 'relay_max_wal_held_bytes{instance="1",pipeline="a"}', values: 1073741824x20}
      - {series: 'relay_dead_letters{instance="1",pipeline="a"}', values: 0x20}
      - {series: 'relay_workers{instance="1",pipeline="a"}', values: 1x4 0x3 1x11}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}

  - name: the last process goes
    interval: 1m
    input_series:
      - {series: 'relay_healthy{instance="1",pipeline="a"}', values: 1 1 stale}
    alert_rule_test:
      - {alertname: RelayAbsent, eval_time: 6m, exp_alerts: []}
      - alertname: RelayAbsent
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Relay process reports a status. Start relay run --http, or mend the scrape."}

  - name: one process loses staging, and later the other
    interval: 1m
    input_series:
      - {series: 'relay_healthy{instance="1",pipeline="a"}', values: 0x20}
      - {series: 'relay_healthy{instance="2",pipeline="a"}', values: 1x9 0x10}
      - {series: 'relay_backlog_events{instance="2",pipeline="a"}', values: 0x9 stale}
      - {series: 'relay_status_age_seconds{instance="1"}', values: 0+60x20}
      - {series: 'relay_status_age_seconds{instance="2"}', values: 0x9 60+60x10}
    alert_rule_test:
      - {alertname: RelayStagingUnreadable, eval_time: 11m, exp_alerts: []}
      - alertname: RelayStagingUnreadable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: a}
            exp_annotations: {summary: "a: staging is down, or the pipeline is not set up. Watch the primary's disk."}
      - {alertname: RelayStatusStale, eval_time: 16m, exp_alerts: []}
      - alertname: RelayStatusStale
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Relay's gauges are out of date. Run relay status to see why.}

  - name: each pipeline has its own limits, and two processes make one alert
    interval: 1m
    input_series:
      - {series: 'relay_sink_backlog_oldest_age_seconds{instance="1",pipeline="a",sink="kafka"}', values: 1200x5}
      - {series: 'relay_sink_backlog_oldest_age_seconds{instance="2",pipeline="a",sink="kafka"}', values: 1200x5}
      - {series: 'relay_sink_backlog_oldest_age_seconds{instance="1",pipeline="b",sink="kafka"}', values: 1200x5}
      - {series: 'relay_max_backlog_age_seconds{instance="1",pipeline="a"}', values: 900x5}
      - {series: 'relay_max_backlog_age_seconds{instance="2",pipeline="a"}', values: 900x5}
      - {series: 'relay_max_backlog_age_seconds{instance="1",pipeline="b"}', values: 3600x5}
      - {series: 'relay_wal_held_bytes{instance="1",pipeline="a"}', values: 2147483648x5}
      - {series: 'relay_wal_held_bytes{instance="1",pipeline="b"}', values: 2147483648x5}
      - {series: 'relay_max_wal_held_bytes{instance="1",pipeline="a"}', values: 4294967296x5}
      - {series: 'relay_max_wal_held_bytes{instance="1",pipeline="b"}', values: 1073741824x5}
      - {series: 'relay_replication_lag_seconds{instance="1",pipeline="a"}', values: 1800x5}
      - {series: 'relay_replication_lag_seconds{instance="1",pipeline="b"}', values: 1800x5}
    alert_rule_test:
      - alertname: RelayCaptureBehind
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: a}
            exp_annotations: {summary: "a is 30m 0s behind its source, which will not keep changes for ever."}
      - alertname: RelayBacklogOld
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: a, sink: kafka}
            exp_annotations: {summary: "a: the oldest event for kafka has waited 20m 0s."}
      - alertname: RelayWalHeld
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: b}
            exp_annotations: {summary: b holds 2GiB of WAL on the primary.}

  - name: a sink stays down, with dead letters from before
    interval: 1m
    input_series:
      - {series: 'relay_problems{instance="1",pipeline="a",stage="sink:kafka"}', values: 1x5}
      - {series: 'relay_problems{instance="1",pipeline="a",stage="source"}', values: 0x5}
      - {series: 'relay_dead_letters{instance="1",pipeline="a"}', values: 3x5}
      - {series: 'relay_workers{instance="1",pipeline="a"}', values: 0x5}
    alert_rule_test:
      - alertname: RelayDeadLetters
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: a}
            exp_annotations: {summary: a has dead letters. Run relay dead list a.}
      - alertname: RelayProblem
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: a, stage: "sink:kafka"}
            exp_annotations: {summary: "a has a problem at sink:kafka. relay status gives the remedy."}
      - alertname: RelayNoWorkers
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: a}
            exp_annotations: {summary: a has no worker. relay status says why.}

  - name: one process has a broken file, and another waits briefly for setup
    interval: 1m
    input_series:
      - {series: 'relay_file_in_force{instance="1"}', values: 0x30}
      - {series: 'relay_file_in_force{instance="2"}', values: 1x25 0x4}
    alert_rule_test:
      - alertname: RelayFileNotInForce
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "1"}
            exp_annotations: {summary: "1 has not taken up its file, and might not survive a restart. Its log says why."}

  - name: of three sinks one is late, one is paused, and one has only just been paused
    interval: 1m
    input_series:
      - {series: 'relay_max_backlog_age_seconds{instance="1",pipeline="a"}', values: 900x5}
      - {series: 'relay_sink_backlog_oldest_age_seconds{instance="1",pipeline="a",sink="kafka"}', values: 1200x5}
      - {series: 'relay_sink_backlog_oldest_age_seconds{instance="1",pipeline="a",sink="search"}', values: 1800x5}
      - {series: 'relay_sink_backlog_oldest_age_seconds{instance="1",pipeline="a",sink="audit"}', values: 60x5}
      - {series: 'relay_sink_paused{instance="1",pipeline="a",sink="kafka"}', values: 0x5}
      - {series: 'relay_sink_paused{instance="1",pipeline="a",sink="search"}', values: 1x5}
      - {series: 'relay_sink_paused{instance="1",pipeline="a",sink="audit"}', values: 1x5}
    alert_rule_test:
      - alertname: RelayBacklogOld
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: a, sink: kafka}
            exp_annotations: {summary: "a: the oldest event for kafka has waited 20m 0s."}
      - alertname: RelayPausedTooLong
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: a, sink: search}
            exp_annotations: {summary: "a: events have waited 30m 0s for a paused sink. Run relay resume a --sink search."}
