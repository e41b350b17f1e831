# One Deployment for many quiet topics. docs/guides/deploy.md says what to change, and which Secrets to make.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bronzed
resources: [../base]
nameSuffix: -many-topics
labels:
  - pairs: {app.kubernetes.io/instance: many-topics}
    includeSelectors: true
patches:
  - path: patch.yaml
configMapGenerator:
  # Its name follows its content, so a change of settings restarts the pod.
  - name: bronzed-settings
    files: [bronzed.yaml]
  # Its name stays, so the running pod takes up a change.
  - name: bronzed-contracts
    options: {disableNameSuffixHash: true}
    files:
      - contracts/depot_temperatures.yaml
      - contracts/parcels.yaml
images:
  - {name: bronzed, newName: registry.example.com/bronzed, newTag: devel}
