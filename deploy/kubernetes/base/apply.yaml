# It fails, and is tried again, until the gateway is ready. It prunes only what it applied itself.
apiVersion: batch/v1
kind: Job
metadata: {name: hairspring-apply}
spec:
  backoffLimit: 10
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: apply}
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
        - name: apply
          image: hairspring
          command: [hairspring, apply, /etc/hairspring/definitions, --owner, kubernetes, --prune]
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env:
            - {name: HAIRSPRING_URL, value: "http://hairspring-gateway:8470"}
            - name: HAIRSPRING_TOKEN
              valueFrom: {secretKeyRef: {name: hairspring-token, key: token}}
          volumeMounts:
            - {name: definitions, mountPath: /etc/hairspring/definitions, readOnly: true}
      volumes:
        - {name: definitions, configMap: {name: hairspring-definitions}}
