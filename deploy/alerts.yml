# Prometheus alerts for one cluster, each of whose nodes is scraped under job="quorate".
groups:
  - name: quorate-availability
    rules:
      # Also fires if all nodes are down, or none is scraped.
      - alert: QuorateUnavailable
        expr: absent(quorate_serving{job="quorate"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No node is serving.
          description: >-
            Bring back the nodes that `quorate status` says are missing, and use `quorate recover`
            only if a majority is gone for good.

      - alert: QuorateNodeDown
        expr: up{job="quorate"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          description: >-
            Read the end of its log and start it again, with an empty data directory if its disk
            is lost and the other nodes are serving.

      - alert: QuorateNodeNotServing
        expr: quorate_serving{job="quorate"} == 0 and on (job) quorate_serving == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refuses requests while other nodes serve."
          description: Run `quorate status` against it, which gives the reason.

      - alert: QuorateVoterUnreachable
        expr: >-
          max by (job) (
            quorate_voters{job="quorate"} - quorate_voters_reachable and quorate_is_leader == 1
          ) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The leader cannot reach {{ $value }} of the voters.
          description: >-
            Find them with `quorate member list`, and repair or replace them before you stop any
            other node.

      - alert: QuorateFollowerBehind
        expr: max by (job, peer) (quorate_replication_lag_entries{job="quorate"}) > 1000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.peer }} is {{ $value }} entries behind the leader."
          description: Check its disk and network, and look for snapshot errors in its log.

      # A rolling restart of five nodes can cause five.
      - alert: QuorateLeaderFlapping
        expr: max by (job) (increase(quorate_leader_changes_total{job="quorate"}[15m])) > 6
        labels: { severity: warning }
        annotations:
          summary: The leader keeps changing.
          description: >-
            Look for a slow disk, a starved CPU or a lossy network, since a round trip between
            nodes must take under 300 ms.

  - name: quorate-integrity
    rules:
      - alert: QuorateReplicasDisagree
        expr: quorate_verify_alarm{job="quorate"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} doubts its data, and has stopped serving."
          description: >-
            Either the replicas differ and no majority agrees, or the leader contradicts entries that
            this node has applied. Run `quorate status` against it, and empty no data directory. If no
            majority agrees, decide which node is right and run `quorate resolve --keep NODE`. See
            docs/operations.md for both cases.

      - alert: QuorateReplicaRebuilt
        expr: increase(quorate_rebuilds_total{job="quorate"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} differed from the majority, and had to be rebuilt."
          description: Confirm the repair with `quorate verify`, then test its disk and memory.

      - alert: QuorateRebuildStuck
        expr: quorate_diverged{job="quorate"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} still differs from the majority."
          description: >-
            Check its log and free space, and if the other nodes are serving, restart it with an
            empty data directory.

      # The timestamp is 0 until a node's first check, 10 minutes at most; `for` outlasts that.
      - alert: QuorateReplicaUnverified
        expr: time() - quorate_verified_timestamp_seconds{job="quorate"} > 30 * 60
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has missed several checks against the other replicas."
          description: Run `quorate verify`, and see which nodes do not answer or do not match.

  - name: quorate-backups
    rules:
      # Two are missed. The timestamp is 0 until a node's first backup; `for` outlasts that.
      - alert: QuorateBackupsStopped
        expr: >-
          time() - quorate_backup_last_success_timestamp_seconds{job="quorate"}
          > 2 * quorate_backup_interval_seconds
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has stopped writing its scheduled backups."
          description: >-
            Its log gives the cause. Check that it is serving, and that its backup folder is
            writable and has room. Meanwhile, run `quorate backup`.

  - name: quorate-load
    rules:
      - alert: QuorateConnectionsNearLimit
        expr: quorate_connections{job="quorate"} / quorate_connections_max > 0.8
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is at {{ $value | humanizePercentage }} of its connections."
          description: Raise its connection and open-file limits, or spread clients over all nodes.

      - alert: QuorateOverloaded
        expr: rate(quorate_overload_refusals_total{job="quorate"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps refusing work at its {{ $labels.limit }} limit."
          description: Find the client that sends too much, or raise that limit.

      # Only 503: a 500 is a lost compare-and-set, and a 501 a feature that does not exist.
      - alert: QuorateRequestsRefused
        expr: >-
          sum by (job, instance) (rate(http_server_requests_seconds_count{job="quorate", uri=~"/nacos/v1/cs/configs.*", status="503"}[5m]))
          /
          sum by (job, instance) (rate(http_server_requests_seconds_count{job="quorate", uri=~"/nacos/v1/cs/configs.*"}[5m]))
          > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} answers 503 to {{ $value | humanizePercentage }} of requests."
          description: Run `quorate status` against it, and look for `refusing requests` in its log.

      # Not the health checks, which fail on purpose to move a client.
      - alert: QuorateCallsRefused
        expr: >-
          sum by (job, instance) (rate(quorate_grpc_calls_seconds_count{job="quorate", type=~"Config.*", code=~"301|503"}[5m]))
          /
          sum by (job, instance) (rate(quorate_grpc_calls_seconds_count{job="quorate", type=~"Config.*"}[5m]))
          > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refuses {{ $value | humanizePercentage }} of gRPC calls."
          description: >-
            Run `quorate status` against it. If it is serving, look for overload, throttled logins,
            or a proxy that spreads one client's calls over several connections.

      # Not the listener's route, whose polls last 30 s by design.
      - alert: QuorateRequestsSlow
        expr: >-
          histogram_quantile(0.99, sum by (job, instance, le) (
            rate(http_server_requests_seconds_bucket{job="quorate", uri="/nacos/v1/cs/configs"}[5m])
          )) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of reads and publishes on {{ $labels.instance }} take more than 1 s."
          description: Check its CPU, the leader's disk, and the network between the two.

      - alert: QuorateDiskSlow
        expr: histogram_quantile(0.99, rate(quorate_log_sync_seconds_bucket{job="quorate"}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of log syncs on {{ $labels.instance }} take more than 100 ms."
          description: >-
            Give it a faster or less busy disk, and if it leads, run
            `quorate member transfer-leader` meanwhile.

      - alert: QuorateNotificationsSlow
        expr: histogram_quantile(0.99, rate(quorate_notify_delay_seconds_bucket{job="quorate"}[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of listeners on {{ $labels.instance }} hear of a change more than 1 s late."
          description: Give it more CPU, or spread its listeners over all nodes.

  - name: quorate-discovery
    rules:
      # An election holds registrations back for seconds at most.
      - alert: QuorateRegistrationsUncommitted
        expr: quorate_registrations_uncommitted{job="quorate"} > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} holds {{ $value }} registrations that no other node knows."
          description: >-
            It has no quorum, so only its own clients see them. Run `quorate status` against it, and
            bring back the nodes that it cannot reach. Do not restart it: it commits them by itself.

      # Each node counts all instances. Only serving nodes are asked, since the others' counts are old.
      # One or two instances are no reason to alert, however few there are.
      - alert: QuorateInstancesUnhealthy
        expr: >-
          max by (job) (
            (quorate_instances_unhealthy{job="quorate"} >= 3) / quorate_instances
            and quorate_serving == 1
          ) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the registered instances are unhealthy."
          description: >-
            Find their services with `quorate service list`, and the reason with
            `quorate service timeline`. If the providers are well, check the network between them and
            the nodes.

  - name: quorate-webhooks
    rules:
      # Each node counts the same queues. Only serving nodes are asked, since the others' counts are old.
      - alert: QuorateWebhookBacklog
        expr: >-
          max by (job, webhook) (
            quorate_webhook_backlog{job="quorate"} and on (job, instance) quorate_serving == 1
          ) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} events wait for the webhook {{ $labels.webhook }}."
          description: >-
            Its backlog has not been empty for 15 minutes. Run `quorate webhook list`, which says why
            deliveries fail, and mend the receiver or the URL. If none fails, narrow its filters.

      - alert: QuorateWebhookEventsDropped
        expr: max by (job, webhook) (increase(quorate_webhook_dropped_total{job="quorate"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: The backlog of the webhook {{ $labels.webhook }} was full, and has lost events.
          description: >-
            Run `quorate webhook list`, and mend the receiver or delete the webhook. The lost events
            are not sent again, but `quorate history` lists the releases among them.

  - name: quorate-security
    rules:
      # Six a minute. One client that tries a wrong password every 5 s makes twelve.
      - alert: QuorateLoginsFailing
        expr: sum by (job) (rate(quorate_failed_logins_total{job="quorate"}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Logins keep failing, {{ $value | humanize }} a second.
          description: >-
            Look for an application that has an old password, or for somebody guessing. The
            `login-failed` lines in the nodes' access logs have the addresses.

      # A single failure stays in the window for less than `for`.
      - alert: QuorateIdentityProviderFailing
        expr: increase(quorate_sso_failures_total{job="quorate"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps failing to ask an identity provider."
          description: >-
            Logins through it fail, and users who are removed from LDAP keep their tokens. Look for
            `cannot ask an identity provider` in the node's log, which gives the cause.

      # A single burst of refusals stays in the window for less than `for`.
      - alert: QuorateAccessLogDropping
        expr: increase(quorate_access_log_dropped_total{job="quorate"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps dropping lines of its access log."
          description: >-
            If its log says `cannot write the access log`, mend the file or the disk. Otherwise look
            in the access log for a client that is refused many times a second, or for a slow reader
            of standard output.

      # `for` outlasts the rolling restart that turns encryption on or off.
      - alert: QuorateNodeUnencrypted
        expr: quorate_encrypted{job="quorate"} == 0 and on (job) quorate_encrypted == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} stores in plain text what other nodes encrypt."
          description: >-
            The backups that it sends are plain too. Restart it with the QUORATE_ENCRYPTION_KEY of
            the other nodes.

      # No `for`: the gauge covers the last few minutes, and a client may ask only that often.
      - alert: QuorateListensRefused
        expr: max by (job) (quorate_refused_listens{job="quorate"}) > 0
        labels: { severity: warning }
        annotations:
          summary: Clients listen to configs of whose changes they will never hear.
          description: >-
            The name of each is invalid, or its client has no grant to read it. Find them in the
            nodes' logs, and correct the name or give the grant.

      - alert: QuorateTlsReloadFailing
        expr: quorate_tls_reload_failing{job="quorate"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use its TLS files, and keeps its old certificate."
          description: >-
            Look for `keeping the old TLS certificate` in its log, and mend the files before you
            restart it, since it would not start.
