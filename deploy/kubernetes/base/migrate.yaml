# It fails, and is tried again, until both servers answer. The services wait for it.
apiVersion: batch/v1
kind: Job
metadata: {name: hairspring-migrate}
spec:
  backoffLimit: 10
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: Never # OnFailure would delete the pod, and its log, when the Job gives up
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: migrate
          image: hairspring
          command: [hairspring, migrate]
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          envFrom:
            - configMapRef: {name: hairspring-settings}
            - secretRef: {name: hairspring-servers}
          volumeMounts:
            - {name: tls, mountPath: /etc/hairspring/tls, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: hairspring-tls, optional: true}}
