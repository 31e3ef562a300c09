# The gateway can start pods in the second, and so keeps its own secrets in the first.
apiVersion: v1
kind: Namespace
metadata:
  name: toolrack
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: Namespace
metadata:
  name: toolrack-agents
  labels: { pod-security.kubernetes.io/enforce: restricted }
