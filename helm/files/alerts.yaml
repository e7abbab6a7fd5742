# Prometheus loads this file as it is; the chart wraps it in a PrometheusRule.
groups:
  - name: headwater
    rules:
      # The controller has already waited before it reports one of these faults, so their alerts do not.
      - alert: HeadwaterEventsFailing
        expr: |
          max by (namespace, app, operator) (headwater_operator_fault{reason="EventsFailing"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: {{ $labels.operator }} fails on its events."
          description: The Degraded condition has the error. `headwater dead-letters` lists the events, and replays them.

      - alert: HeadwaterSinkFailing
        expr: |
          max by (namespace, app, operator) (headwater_operator_fault{reason="SinkFailing"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: {{ $labels.operator }} cannot deliver."
          description: The Degraded condition has the cause. Events wait in the spools until those are full.

      - alert: HeadwaterSourceDisconnected
        expr: |
          max by (namespace, app, operator) (headwater_operator_fault{reason="SourceDisconnected"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: {{ $labels.operator }} takes in no events."
          description: The Degraded condition has the cause. A device keeps no readings meanwhile, as a broker may.

      - alert: HeadwaterOperatorBlocked
        expr: |
          max by (namespace, app, operator) (headwater_operator_fault{reason="OperatorBlocked"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: {{ $labels.operator }} holds up its stream."
          description: The Degraded condition has the error. Events wait in the spools until those are full.

      - alert: HeadwaterOperatorSilent
        expr: |
          max by (namespace, app, operator) (headwater_operator_fault{reason="NodeSilent"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: {{ $labels.operator }} is on a node that has gone silent."
          description: Nothing is known of its events until the node is heard again.

      - alert: HeadwaterLatencyTargetMissed
        expr: |
          (
            max by (namespace, app, operator) (headwater_sink_measured_percentile_latency_seconds)
              or max by (namespace, app, operator) (headwater_sink_measured_latency_seconds)
          )
            > max by (namespace, app, operator) (headwater_sink_target_latency_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: {{ $labels.operator }} misses its target, at {{ $value | humanizeDuration }}."
          description: "`headwater explain` splits the latency by hop, and says why nothing is moving."

      - alert: HeadwaterShedding
        expr: |
          sum by (namespace, app) (rate(headwater_operator_processed_events_total{outcome="shed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }} sheds {{ $value | humanize }} events a second."
          description: A node lacks CPU, and no move has relieved it. Add capacity, or lower the load.

      # The second half warns early of a spool that will be full within the hour.
      - alert: HeadwaterSpoolFilling
        expr: |
          max by (namespace, app, operator, to) (
            headwater_stream_spooled_bytes / headwater_stream_spool_limit_bytes
            and (
              headwater_stream_spooled_bytes > 0.8 * headwater_stream_spool_limit_bytes
              or predict_linear(headwater_stream_spooled_bytes[10m], 3600) > headwater_stream_spool_limit_bytes
            )
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: the spool from {{ $labels.operator }} to {{ $labels.to }} is {{ $value | humanizePercentage }} full."
          description: The receiver is slow or out of reach. When the spool is full, the stream blocks or drops, as its buffer says.

      - alert: HeadwaterAppStalled
        expr: |
          max by (namespace, app) (headwater_app_condition{condition="Stalled"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }} is stalled."
          description: Its Stalled condition names the field and the cause. It will not mend by itself.

      - alert: HeadwaterSetStalled
        expr: |
          max by (namespace, set) (headwater_set_condition{condition="Stalled"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The set {{ $labels.namespace }}/{{ $labels.set }} is stalled."
          description: A change has failed, or a site cannot have its app. Its Stalled condition names the site and the cause.

      - alert: HeadwaterSetRolloutStuck
        expr: |
          max by (namespace, set) (headwater_set_rollout{phase="Progressing"}) == 1
          unless max by (namespace, set) (changes(headwater_set_rollout_wave[1h]) + changes(headwater_set_revision[1h])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The rollout of the set {{ $labels.namespace }}/{{ $labels.set }} has stood at one wave for over an hour."
          description: Its status.rollout.waitingFor names the sites that hold it up.

      - alert: HeadwaterReshapeStuck
        expr: |
          max by (namespace, app) (headwater_app_reshape) == 1
          unless max by (namespace, app) (changes(headwater_app_reshapes_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }} has been in one reshape for over 15 minutes."
          description: "`headwater explain` gives its phase. Until it ends, the app gets no other shape."

      - alert: HeadwaterMeasurementsStale
        expr: |
          max by (namespace, app) (headwater_app_holding{reason="StaleData"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }} has no recent measurements, so nothing moves."
          description: Look at its pods and at the agents of their nodes.

      # A site that is cut off cannot be scraped, so its spools raise no alert. This one stands for them.
      - alert: HeadwaterNodeSilent
        expr: |
          min by (node) (headwater_node_report_age_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: "The agent on {{ $labels.node }} has been silent for {{ $value | humanizeDuration }}."
          description: The node is down or its site is cut off. Streams that leave the site spool to disk meanwhile.

      # A Pi boots on a stale clock, and is given time to set it.
      - alert: HeadwaterClockWrong
        expr: |
          max by (node) (abs(headwater_node_clock_offset_seconds)) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.node }} is {{ $value | humanizeDuration }} from the controller's."
          description: Events get the wrong time there, and may fall into the wrong window. headwater doctor tells which clock is wrong.

      # A reason's series is born at 1, which `increase` does not count.
      - alert: HeadwaterMoveRolledBack
        expr: |
          count by (namespace, app) (
            increase(headwater_app_events_total{reason=~"RolledBack|MoveFailed|ReshapeFailed"}[30m]) > 0
            or (headwater_app_events_total{reason=~"RolledBack|MoveFailed|ReshapeFailed"} unless headwater_app_events_total offset 30m)
          )
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: a move or a reshape failed or was taken back."
          description: status.decisions says why. That plan is not tried again soon.

      - alert: HeadwaterStateLost
        expr: |
          count by (namespace, app) (
            increase(headwater_app_events_total{reason="StateLost"}[30m]) > 0
            or (headwater_app_events_total{reason="StateLost"} unless headwater_app_events_total offset 30m)
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: an operator lost its state and its unsent events."
          description: Its node died or its pod was deleted by force. The app's Events name the operator.

      - alert: HeadwaterDataDropped
        expr: |
          count by (namespace, app) (
            increase(headwater_app_events_total{reason=~"EventsDropped|StateDiscarded|SessionLost|DrainTimedOut"}[30m]) > 0
            or (
              headwater_app_events_total{reason=~"EventsDropped|StateDiscarded|SessionLost|DrainTimedOut"}
              unless headwater_app_events_total offset 30m
            )
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }} dropped events or discarded state."
          description: The app's Events give the count, the place and the cause.

      - alert: HeadwaterDiskLow
        expr: |
          max by (namespace, app, operator) (headwater_operator_disk_low) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }}: {{ $labels.operator }} takes no events, for want of disk."
          description: It goes on sending what it holds. Free some of its node's disk, or mend the receiver that it spools for.

      - alert: HeadwaterFailoverPending
        expr: |
          max by (namespace, app, node) (headwater_app_failover_timestamp_seconds) - time()
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.app }} gives up node {{ $labels.node }} in {{ $value | humanizeDuration }}."
          description: Bring the node back before then, or raise spec.failover.after, and nothing is lost.

      - alert: HeadwaterNoLeader
        expr: |
          absent(headwater_controller_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Headwater controller is leading.
          description: Pipelines keep flowing, but nothing is planned, repaired or reported, and the other alerts are blind.
