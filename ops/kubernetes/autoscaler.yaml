apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: relay
spec:
  scaleTargetRef: {name: relay}
  # Never 0: the processes report the backlog, and a mirror's capture runs in one of them.
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # A process for each 100,000 waiting events. More workers do not help a sink that is paused, or a pipeline whose steps are failing.
        threshold: "100000"
        query: |
          sum(max by (pipeline) (relay_sink_backlog_events unless relay_sink_paused == 1) unless on (pipeline) rate(relay_retries_total[2m]) > 0) or vector(0)
