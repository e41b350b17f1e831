# A Deployment for each topic. docs/guides/deploy.md says what to change, and which Secrets to make.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bronzed
resources:
  - sources/box-office
  - sources/fan-interactions
  - sources/marketing-spend
  - sources/title-metadata
# Its name follows its content, so a change of settings restarts the pods.
configMapGenerator:
  - name: bronzed-settings
    files: [bronzed.yaml]
images:
  - {name: bronzed, newName: registry.example.com/bronzed, newTag: devel}
