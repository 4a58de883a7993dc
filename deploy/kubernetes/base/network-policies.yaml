# Whatever no policy allows is refused. Each overlay adds the way to its PostgreSQL and NATS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: hairspring}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: hairspring}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {hairspring/metrics: allowed}}}]
      ports: [{port: 8470}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: gateway}}}]
      ports: [{port: 8470}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: hairspring-api}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: hairspring, app.kubernetes.io/component: gateway}}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}, {namespaceSelector: {matchLabels: {hairspring/api: allowed}}}]
      ports: [{port: 8470}]
---
# Steps, polls and alerts call whatever the definitions name. Narrow this to your own targets.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: hairspring-outbound}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: hairspring}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [workflow-runner, constraint-listener, alert]}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {}
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
        - ipBlock: {cidr: "::/0", except: ["fe80::/10"]}
