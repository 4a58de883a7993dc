# Put your own definitions here, and list each file under hairspring-definitions in kustomization.yaml.

workflows:
  greet:
    steps:
      - id: greeting
        set: "Hello, {{ event.data.name }}!"

triggers:
  hello:
    workflow: greet
    event: {topic: hello}
