apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  replicas: 3
  serviceName: nats
  podManagementPolicy: Parallel # no node is healthy until a second has started
  selector: {matchLabels: {app.kubernetes.io/name: nats}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nats}
    spec:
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
          labelSelector: {matchLabels: {app.kubernetes.io/name: nats}}
      containers:
        - name: nats
          image: nats:2.11-alpine
          command: [nats-server, --config, /etc/nats/cluster.conf, --name, $(POD_NAME)]
          env:
            - {name: GOMEMLIMIT, value: 1700MiB} # Go's collector does not see the container's limit
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: SERVICES
              valueFrom: {secretKeyRef: {name: hairspring-servers, key: HAIRSPRING_NATS_PASSWORD}}
            - name: PUBLISHER
              valueFrom: {secretKeyRef: {name: nats-publisher, key: password}}
            # nats-server reads these as configuration, so they carry their own quotes.
            - {name: SERVICES_PASSWORD, value: '"$(SERVICES)"'}
            - {name: PUBLISHER_PASSWORD, value: '"$(PUBLISHER)"'}
            - name: ROUTES
              value: >-
                ["nats://route:$(SERVICES)@nats-0.nats:6222",
                "nats://route:$(SERVICES)@nats-1.nats:6222",
                "nats://route:$(SERVICES)@nats-2.nats:6222"]
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          livenessProbe: {httpGet: {path: /varz, port: monitor}, initialDelaySeconds: 30, timeoutSeconds: 5, failureThreshold: 6}
          # Ready means that its streams have caught up, so a rollout waits before it takes the next node.
          readinessProbe: {httpGet: {path: /healthz, port: monitor}, timeoutSeconds: 5}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: nats}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the nodes must find one another to become ready
  selector: {app.kubernetes.io/name: nats}
  ports: [{name: client, port: 4222}, {name: route, port: 6222}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: nats}}
