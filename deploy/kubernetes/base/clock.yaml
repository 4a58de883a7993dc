apiVersion: apps/v1
kind: Deployment
metadata: {name: hairspring-clock}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: clock}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: clock}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8470"}
    spec:
      terminationGracePeriodSeconds: 35
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: clock}}
      containers:
        - name: clock
          image: hairspring
          command: [hairspring, serve, clock]
          envFrom:
            - configMapRef: {name: hairspring-settings}
            - secretRef: {name: hairspring-servers}
          ports: [{name: http, containerPort: 8470}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 3, periodSeconds: 5}
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tls, mountPath: /etc/hairspring/tls, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: hairspring-tls, optional: true}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: hairspring-clock}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: clock}}
