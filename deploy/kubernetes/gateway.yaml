apiVersion: v1
kind: ConfigMap
metadata: { name: gateway, namespace: toolrack }
data:
  config.toml: |
    [http]
    allowed_hosts = ["gateway.toolrack.svc"]   # add the name of your ingress

    # Callers come from [http.oidc], or from tokens in the database that [store] names. See docs/teams.md.
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: gateway, namespace: toolrack }
---
# It can delete nothing, read no Secret, and enter no pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: gateway, namespace: toolrack-agents }
rules:
  - { apiGroups: [apps], resources: [statefulsets], verbs: [get, create, update] }
  - { apiGroups: [""], resources: [pods], verbs: [get, list] }
  - { apiGroups: [""], resources: [secrets], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: gateway, namespace: toolrack-agents }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gateway }
subjects: [{ kind: ServiceAccount, name: gateway, namespace: toolrack }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: gateway, namespace: toolrack }
spec:
  replicas: 2
  selector: { matchLabels: { app: toolrack-gateway } }
  template:
    metadata: { labels: { app: toolrack-gateway } }
    spec:
      serviceAccountName: gateway
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: gateway
          image: toolrack
          args: [gateway, "0.0.0.0:7432", --no-workspace, --config, /etc/toolrack/config.toml]
          env: [{ name: TOOLRACK_HOME, value: /tmp/toolrack }]
          # It has TOOLRACK_TOKEN and TOOLRACK_GATEWAY_SECRET, and perhaps DATABASE_URL.
          envFrom: [{ secretRef: { name: gateway } }]
          ports: [{ containerPort: 7432 }]
          readinessProbe: { httpGet: { path: /healthz, port: 7432 } }
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/toolrack, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: gateway } }
        - { name: scratch, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: gateway, namespace: toolrack }
spec:
  selector: { app: toolrack-gateway }
  ports: [{ port: 7432 }]
