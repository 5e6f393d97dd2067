# A Job, not an init container: a changed file needs setup but restarts no pod, and workers need none of setup's rights.
apiVersion: batch/v1
kind: Job
metadata:
  name: relay-setup
spec:
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: config, configMap: {name: relay}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: setup
          image: relay
          args: [setup]
          envFrom:
            - secretRef: {name: relay-setup}
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/relay, readOnly: true}
            - {name: tmp, mountPath: /tmp}
