# PostgreSQL, PgBouncer, hosted poolers and NATS on their usual ports, anywhere. Add a `to` with your servers' addresses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: hairspring-servers}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: hairspring}}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}, {port: 6432}, {port: 6543}, {port: 4222}]
