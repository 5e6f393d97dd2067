# Every process reports the same gauges, hence `max`. The limits are each pipeline's own, from relay.yaml.
groups:
  - name: relay
    rules:
      - alert: RelayAbsent
        expr: absent(relay_healthy)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Relay process reports a status. Start relay run --http, or mend the scrape.

      - alert: RelayStatusStale
        expr: min by (job) (relay_status_age_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Relay's gauges are out of date. Run relay status to see why.

      - alert: RelayStagingUnreadable
        expr: max by (job, pipeline) (relay_healthy) unless on (job, pipeline) relay_backlog_events
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }}: staging is down, or the pipeline is not set up. Watch the primary's disk."

      - alert: RelayProblem
        expr: max by (job, pipeline, stage) (relay_problems) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has a problem at {{ $labels.stage }}. relay status gives the remedy."

      - alert: RelayBacklogOld
        expr: >
          max by (job, pipeline, sink) (
            relay_sink_backlog_oldest_age_seconds > ignoring (sink) group_left relay_max_backlog_age_seconds
            unless relay_sink_paused == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }}: the oldest event for {{ $labels.sink }} has waited {{ $value | humanizeDuration }}."

      # Someone chose this delay, so it wakes nobody. But staging grows until the sink is resumed.
      - alert: RelayPausedTooLong
        expr: >
          max by (job, pipeline, sink) (
            relay_sink_backlog_oldest_age_seconds > ignoring (sink) group_left relay_max_backlog_age_seconds
            and relay_sink_paused == 1)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }}: events have waited {{ $value | humanizeDuration }} for a paused sink. Run relay resume {{ $labels.pipeline }} --sink {{ $labels.sink }}."

      - alert: RelayWalHeld
        expr: max by (job, pipeline) (relay_wal_held_bytes > relay_max_wal_held_bytes)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} holds {{ $value | humanize1024 }}B of WAL on the primary."

      - alert: RelayCaptureBehind
        expr: max by (job, pipeline) (relay_replication_lag_seconds > relay_max_backlog_age_seconds)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind its source, which will not keep changes for ever."

      - alert: RelayDeadLetters
        expr: max by (job, pipeline) (relay_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has dead letters. Run relay dead list {{ $labels.pipeline }}."

      - alert: RelayNoWorkers
        expr: max by (job, pipeline) (relay_workers) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has no worker. relay status says why."

      - alert: RelayFileNotInForce
        expr: relay_file_in_force == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not taken up its file, and might not survive a restart. Its log says why."
