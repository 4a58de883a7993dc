workflows:
  report:
    steps:
      - id: tell
        publish:
          topic: monitoring.alert
          data:
            problem: "{{ run.trigger }}"
            device: "{{ run.key }}"
            evidence: "{{ events | map(attribute='data') }}"

triggers:
  offline:
    description: A device has sent no reading for five minutes. Its next reading arms this again.
    workflow: report
    event: {topic: devices.reading}
    key: "{{ event.data.device }}"
    dedupe: false
    silence: 5m

  overheating:
    description: A device has gone above 80 degrees. A reading that arrives late is ignored.
    workflow: report
    event: {topic: devices.reading}
    key: "{{ event.data.device }}"
    dedupe: false
    version: "{{ event.data.sequence }}"
    when: {celsius: {gt: 80}}
    on_change: true
    priority: urgent

  restarting:
    description: A device has started three times in ten minutes. It is reported once an hour at most.
    workflow: report
    event: {topic: devices.started}
    key: "{{ event.data.device }}"
    threshold: {count: 3, within: 10m}
    rate_limit: {per_key: {per_hour: 1}, overflow: skip}
