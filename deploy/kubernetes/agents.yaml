# The settings of every caller's toolrack.
apiVersion: v1
kind: ConfigMap
metadata: { name: agent, namespace: toolrack-agents }
data:
  config.toml: |
    [http]
    caller_calls_per_minute = 1200
---
# The gateway copies this for each caller, and adds TOOLRACK_TOKEN. It never runs itself.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: toolrack-template, namespace: toolrack-agents }
spec:
  replicas: 0
  # Otherwise a pod that cannot start would not be replaced when the template is mended.
  podManagementPolicy: Parallel
  selector: { matchLabels: { toolrack-caller: template } }
  template:
    metadata: { labels: { app: toolrack-agent, toolrack-caller: template } }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: toolrack
          image: toolrack
          args:
            - serve
            - --http=0.0.0.0:7432
            - --behind-gateway
            - --config=/etc/toolrack/config.toml
            - --workspace=/workspace
            - --ask
            - --allow-write
            - --allow-process
          env:
            - { name: HOME, value: /data/home }
            - { name: TOOLRACK_HOME, value: /data/toolrack }
          ports: [{ containerPort: 7432 }]
          readinessProbe: { httpGet: { path: /healthz, port: 7432 }, periodSeconds: 2 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { cpu: "2", memory: 4Gi, ephemeral-storage: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /workspace, subPath: workspace }
            - { name: data, mountPath: /data, subPath: data }
            - { name: settings, mountPath: /etc/toolrack, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: agent } }
        - { name: scratch, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 10Gi } }
---
# Only the gateway reaches a pod. A pod reaches DNS and the public web, and neither other pods nor the cloud's metadata.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: agents, namespace: toolrack-agents }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: toolrack } }
          podSelector: { matchLabels: { app: toolrack-gateway } }
      ports: [{ port: 7432 }]
  egress:
    - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } } }]
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports: [{ port: 443 }, { port: 80 }]
---
apiVersion: v1
kind: ResourceQuota
metadata: { name: agents, namespace: toolrack-agents }
spec:
  hard: { pods: "100", persistentvolumeclaims: "500" }
