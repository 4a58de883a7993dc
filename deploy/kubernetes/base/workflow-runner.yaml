apiVersion: apps/v1
kind: Deployment
metadata: {name: hairspring-workflow-runner}
spec:
  # No `replicas`: every apply would undo the autoscaler, which keeps at least two.
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: workflow-runner}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: workflow-runner}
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
          labelSelector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: workflow-runner}}
      containers:
        - name: workflow-runner
          image: hairspring
          command: [hairspring, serve, workflow-runner]
          envFrom:
            - configMapRef: {name: hairspring-settings}
            - secretRef: {name: hairspring-servers}
          ports: [{name: http, containerPort: 8470}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 3, periodSeconds: 5}
          resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 2Gi}}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tls, mountPath: /etc/hairspring/tls, readOnly: true}
            - {name: secrets, mountPath: /etc/hairspring/secrets, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: hairspring-tls, optional: true}}
        - {name: secrets, secret: {secretName: hairspring-secrets, optional: true}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: hairspring-workflow-runner}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: workflow-runner}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: hairspring-workflow-runner}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hairspring-workflow-runner}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    # A replica is one process, and so can use one core.
    - {type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 600m}}}
