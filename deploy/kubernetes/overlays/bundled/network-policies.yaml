apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: hairspring-servers}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: hairspring}}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/name: postgres}}}]
      ports: [{port: 5432}]
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/name: nats}}}]
      ports: [{port: 4222}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: postgres}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: hairspring}}}]
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nats}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: nats}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: hairspring}}
        - namespaceSelector: {matchLabels: {hairspring/nats: allowed}}
      ports: [{port: 4222}]
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: nats}}}]
      ports: [{port: 6222}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/name: nats}}}]
      ports: [{port: 6222}]
