# Hairspring with a three-node NATS cluster and a PostgreSQL of its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hairspring
resources:
  - ../../base
  - nats.yaml
  - postgres.yaml
  - network-policies.yaml
images:
  - {name: hairspring, newName: example.com/hairspring, newTag: 0.1.0}
configMapGenerator:
  - name: hairspring-settings
    behavior: merge
    literals:
      - HAIRSPRING_DATABASE_URL=postgresql://hairspring@postgres:5432/hairspring
      - HAIRSPRING_NATS_URL=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222
      - HAIRSPRING_NATS_USER=hairspring
      - HAIRSPRING_STREAM_REPLICAS=3
  - name: nats
    files:
      - nats.conf
      - cluster.conf
