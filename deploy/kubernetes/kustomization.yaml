apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespaces.yaml, gateway.yaml, agents.yaml]
images:
  # Put the address of the image that you built here.
  - { name: toolrack, newName: registry.example.com/toolrack, newTag: "0.1.0" }
