apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - gateway.yaml
  - trigger-evaluator.yaml
  - workflow-runner.yaml
  - clock.yaml
  - constraint-listener.yaml
  - alert.yaml
  - migrate.yaml
  - apply.yaml
  - route.yaml
  - network-policies.yaml
configMapGenerator:
  - name: hairspring-settings
    literals:
      - HAIRSPRING_HOST=0.0.0.0
      - HAIRSPRING_PORT=8470
      - HAIRSPRING_SECRETS_DIR=/etc/hairspring/secrets
  - name: hairspring-definitions
    files:
      - definitions/hairspring.yaml
