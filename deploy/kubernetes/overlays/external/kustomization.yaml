# Hairspring on your own PostgreSQL and NATS. The files under /etc/hairspring/tls are those of the Secret hairspring-tls.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hairspring
resources:
  - ../../base
  - network-policies.yaml
images:
  - {name: hairspring, newName: example.com/hairspring, newTag: 0.1.0}
configMapGenerator:
  - name: hairspring-settings
    behavior: merge
    literals:
      - HAIRSPRING_DATABASE_URL=postgresql://hairspring@postgres.example.com:5432/hairspring
      - HAIRSPRING_DATABASE_POOLED=false
      - PGSSLMODE=verify-full
      - PGSSLROOTCERT=/etc/hairspring/tls/postgres-ca.pem
      - HAIRSPRING_NATS_URL=tls://nats.example.com:4222
      - HAIRSPRING_NATS_CA_FILE=/etc/hairspring/tls/nats-ca.pem
      - HAIRSPRING_NATS_CREDS_FILE=/etc/hairspring/tls/nats.creds
      - HAIRSPRING_STREAM_REPLICAS=3
