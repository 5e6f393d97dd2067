apiVersion: apps/v1
kind: Deployment
metadata:
  name: relay
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: relay}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: relay}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      # After SIGTERM, Relay takes at most 25 seconds to finish its batches and hand back its lanes.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: config, configMap: {name: relay}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: relay
          image: relay
          args: [run, --http, "0.0.0.0:8080"]
          envFrom:
            - secretRef: {name: relay-run}
          ports:
            - {name: http, containerPort: 8080}
          # Never probe /status: a restart mends neither a sink that is down nor a dead letter.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Without subPath, so that Kubernetes updates the file when the ConfigMap changes.
            - {name: config, mountPath: /etc/relay, readOnly: true}
            - {name: tmp, mountPath: /tmp}
---
apiVersion: v1
kind: Service
metadata:
  name: relay
  labels: {app.kubernetes.io/name: relay}
spec:
  selector: {app.kubernetes.io/name: relay}
  # While staging is down no pod is ready, and that is when the status page is wanted.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: relay
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: relay}
