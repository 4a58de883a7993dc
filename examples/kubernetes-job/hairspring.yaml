connections:
  cluster:
    http:
      base_url: https://kubernetes.default.svc
      ca_file: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
      token_file: /var/run/secrets/kubernetes.io/serviceaccount/token

workflows:
  run-job:
    inputs:
      report: {type: string}
    steps:
      # The name comes from the run, so a repeated attempt meets its own Job, and the 409 is as good as a 201.
      - id: create
        http:
          connection: cluster
          url: /apis/batch/v1/namespaces/reports/jobs
          ok_status: 409
          json:
            apiVersion: batch/v1
            kind: Job
            metadata: {name: "report-{{ run.id }}"}
            spec:
              backoffLimit: 2
              template:
                spec:
                  restartPolicy: Never
                  containers:
                    - {name: report, image: "busybox:1.37", command: [echo], args: ["{{ inputs.report }}"]}
      - id: follow
        http: {connection: cluster, url: "/apis/batch/v1/namespaces/reports/jobs/report-{{ run.id }}"}
        repeat:
          every: 10s
          until: >-
            {{ steps.follow.output.body.status.conditions | default([])
               | selectattr('type', 'in', ['Complete', 'Failed']) | selectattr('status', 'eq', 'True') | length > 0 }}
      - id: check
        if: "{{ not steps.follow.output.body.status.succeeded | default(0) }}"
        fail: "The Job report-{{ run.id }} failed"
    finally:
      - id: clean-up
        http:
          connection: cluster
          method: DELETE
          url: "/apis/batch/v1/namespaces/reports/jobs/report-{{ run.id }}"
          query: {propagationPolicy: Background}
          ok_status: 404

triggers:
  reports:
    workflow: run-job
    event: {topic: reports.requested}
    concurrency: {total: 5}
    stop_after: {duration: 1h, from: started}
