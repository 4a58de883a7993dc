# /metrics, /healthz and /readyz ask for no token, so they stay inside the cluster.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: hairspring
  annotations:
    # ingress-nginx would stop at 1 MiB and 60 seconds. Another controller needs its own settings.
    nginx.ingress.kubernetes.io/proxy-body-size: 64m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "125"
spec:
  tls: [{hosts: [hairspring.example.com], secretName: hairspring-ingress}]
  rules:
    - host: hairspring.example.com
      http:
        paths:
          - {path: /hooks, pathType: Prefix, backend: {service: {name: hairspring-gateway, port: {name: http}}}}
          - {path: /v1, pathType: Prefix, backend: {service: {name: hairspring-gateway, port: {name: http}}}}
          - {path: /console, pathType: Prefix, backend: {service: {name: hairspring-gateway, port: {name: http}}}}
          - {path: /, pathType: Exact, backend: {service: {name: hairspring-gateway, port: {name: http}}}}
