# /metrics, /healthz and /readyz ask for no token, so they stay inside the cluster.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: hairspring
spec:
  # The cluster's Gateway, and its listener that ends TLS.
  parentRefs: [{name: public, namespace: gateway, sectionName: https}]
  hostnames: [hairspring.example.com]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /hooks}
        - path: {type: PathPrefix, value: /v1}
        - path: {type: PathPrefix, value: /console}
        - path: {type: PathPrefix, value: /approvals}
        - path: {type: Exact, value: /}
      backendRefs: [{name: hairspring-gateway, port: 8470}]
      timeouts: {request: 125s}
