apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml, flowschema.yaml, policy.yaml, deployment.yaml]
# Build deploy/Containerfile, push the image to your registry, and name it here.
images:
  - {name: tenure, newName: registry.example.org/tenure, newTag: 0.1.0}
