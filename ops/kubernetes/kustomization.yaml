apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - setup.yaml
  - workers.yaml
  # - autoscaler.yaml   # needs KEDA and Prometheus. With it, take `replicas` out of workers.yaml.
images:
  - {name: relay, newName: registry.example.com/relay, newTag: 0.1.0}
configMapGenerator:
  - {name: relay, files: [relay.yaml]}
generatorOptions:
  # With a fixed name, a changed file reaches the running pods, which take it up without a restart.
  disableNameSuffixHash: true
  # This lets you apply the file ahead of setup. See docs/deployment.md#changing-the-file.
  labels: {app.kubernetes.io/component: config}
