apiVersion: apps/v1
kind: Deployment
metadata: {name: hairspring-gateway}
spec:
  # No `replicas`: every apply would undo the autoscaler, which keeps at least two.
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: gateway}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: gateway}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8470"}
    spec:
      terminationGracePeriodSeconds: 65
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
          labelSelector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: gateway}}
      containers:
        - name: gateway
          image: hairspring
          command: [hairspring, serve, gateway]
          envFrom:
            - configMapRef: {name: hairspring-settings}
            - secretRef: {name: hairspring-servers}
          env:
            - name: HAIRSPRING_TOKEN
              valueFrom: {secretKeyRef: {name: hairspring-token, key: token}}
          ports: [{name: http, containerPort: 8470}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 3, periodSeconds: 5}
          # The cluster's Gateway goes on sending requests for a moment after a pod is told to stop.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          # The limit has room for the processes that make plans and previews, which keep to 2 GiB and 512 MiB.
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 3584Mi}}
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
metadata: {name: hairspring-gateway}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: gateway}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: hairspring-gateway}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hairspring-gateway}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    # A replica is one process, and so can use one core.
    - {type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 600m}}}
---
apiVersion: v1
kind: Service
metadata: {name: hairspring-gateway}
spec:
  selector: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: gateway}
  ports: [{name: http, port: 8470, targetPort: http}]
