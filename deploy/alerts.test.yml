# For `promtool test rules`. Each test lists all alerts that are firing, so any other must be quiet.
# Samples are a minute apart. Node `a` is the one in trouble, and `b` comes close or recovers.
rule_files: [alerts.yml]

tests:
  - name: the quorum is lost, which is one alert and not one for each node
    interval: 1m
    input_series:
      - series: quorate_serving{job="quorate", instance="a"}
        values: 1x4 0x9 1x5
      - series: quorate_serving{job="quorate", instance="b"}
        values: 1x4 0x9 1x5
    promql_expr_test:
      - expr: &firing count without (job, severity, alertstate) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 14m
        exp_samples:
          - { labels: '{alertname="QuorateUnavailable"}', value: 1 }
      - { expr: *firing, eval_time: 15m, exp_samples: [] }

  - name: no node is scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - { labels: '{alertname="QuorateUnavailable"}', value: 1 }

  - name: a node stays down, and another restarts
    interval: 1m
    input_series:
      - &serving
        series: quorate_serving{job="quorate", instance="b"}
        values: 1x90
      - series: up{job="quorate", instance="a"}
        values: 0x10
      - series: up{job="quorate", instance="b"}
        values: 1 1 0x3 1x5
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="QuorateNodeDown", instance="a"}', value: 1 }

  - name: a node refuses while another serves
    interval: 1m
    input_series:
      - *serving
      - series: quorate_serving{job="quorate", instance="a"}
        values: 0x10
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="QuorateNodeNotServing", instance="a"}', value: 1 }

  - name: only the leader's view of the voters counts
    interval: 1m
    input_series:
      - *serving
      - series: quorate_is_leader{job="quorate", instance="a"}
        values: 1x20
      - series: quorate_voters{job="quorate", instance="a"}
        values: 3x20
      - series: quorate_voters_reachable{job="quorate", instance="a"}
        values: 3x9 2x10
      - series: quorate_is_leader{job="quorate", instance="b"}
        values: 0x20
      - series: quorate_voters{job="quorate", instance="b"}
        values: 3x20
      - series: quorate_voters_reachable{job="quorate", instance="b"}
        values: 1x20
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="QuorateVoterUnreachable"}', value: 1 }

  - name: a follower stays behind through a change of leader
    interval: 1m
    input_series:
      - *serving
      - series: quorate_replication_lag_entries{job="quorate", instance="b", peer="a"}
        values: 5000x4 stale
      - series: quorate_replication_lag_entries{job="quorate", instance="c", peer="a"}
        values: _x5 5000x5
      - series: quorate_replication_lag_entries{job="quorate", instance="c", peer="b"}
        values: 1000x10
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="QuorateFollowerBehind", peer="a"}', value: 1 }

  - name: a rolling restart, then an election every minute
    interval: 1m
    input_series:
      - *serving
      - series: quorate_leader_changes_total{job="quorate", instance="a"}
        values: 0x14 1+1x4 5x19 6+1x10
      - series: quorate_leader_changes_total{job="quorate", instance="b"}
        values: 0x14 1+1x4 5x19 6+1x10
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - { labels: '{alertname="QuorateLeaderFlapping"}', value: 1 }

  - name: a node doubts its data
    interval: 1m
    input_series:
      - *serving
      - series: quorate_verify_alarm{job="quorate", instance="a"}
        values: 0 1
      - series: quorate_verify_alarm{job="quorate", instance="b"}
        values: 0 0
    promql_expr_test:
      - { expr: *firing, eval_time: 0m, exp_samples: [] }
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - { labels: '{alertname="QuorateReplicasDisagree", instance="a"}', value: 1 }

  - name: a rebuild is reported for an hour
    interval: 1m
    input_series:
      - *serving
      - series: quorate_rebuilds_total{job="quorate", instance="a"}
        values: 0x4 1x70
      - series: quorate_rebuilds_total{job="quorate", instance="b"}
        values: 1x4 0x70
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="QuorateReplicaRebuilt", instance="a"}', value: 1 }
      - { expr: *firing, eval_time: 66m, exp_samples: [] }

  - name: one rebuild hangs, and another ends
    interval: 1m
    input_series:
      - *serving
      - series: quorate_diverged{job="quorate", instance="a"}
        values: 1x15
      - series: quorate_diverged{job="quorate", instance="b"}
        values: 1x13 0 0
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="QuorateRebuildStuck", instance="a"}', value: 1 }

  - name: a node is never verified, and another not until 10 minutes after it starts
    interval: 1m
    input_series:
      - *serving
      - series: quorate_verified_timestamp_seconds{job="quorate", instance="a"}
        values: 0x70
      - series: quorate_verified_timestamp_seconds{job="quorate", instance="b"}
        values: _x50 0x9 3600x10
    promql_expr_test:
      - { expr: *firing, eval_time: 59m, exp_samples: [] }
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - { labels: '{alertname="QuorateReplicaUnverified", instance="a"}', value: 1 }

  - name: connections near the limit
    interval: 1m
    input_series:
      - *serving
      - series: quorate_connections{job="quorate", instance="a"}
        values: 810x10
      - series: quorate_connections_max{job="quorate", instance="a"}
        values: 1000x10
      - series: quorate_connections{job="quorate", instance="b"}
        values: 790x10
      - series: quorate_connections_max{job="quorate", instance="b"}
        values: 1000x10
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="QuorateConnectionsNearLimit", instance="a"}', value: 1 }

  - name: lasting overload, and one burst
    interval: 1m
    input_series:
      - *serving
      - series: quorate_overload_refusals_total{job="quorate", instance="a", limit="connections"}
        values: 0+10x15
      - series: quorate_overload_refusals_total{job="quorate", instance="b", limit="connections"}
        values: 0x7 500x7
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="QuorateOverloaded", instance="a", limit="connections"}', value: 1 }

  - name: refusals count, but not lost compare-and-sets or failed probes
    interval: 1m
    input_series:
      - *serving
      - series: http_server_requests_seconds_count{job="quorate", instance="a", uri="/nacos/v1/cs/configs", status="200"}
        values: 0+94x15
      - series: http_server_requests_seconds_count{job="quorate", instance="a", uri="/nacos/v1/cs/configs/listener", status="503"}
        values: 0+6x15
      - series: http_server_requests_seconds_count{job="quorate", instance="b", uri="/nacos/v1/cs/configs", status="500"}
        values: 0+96x15
      - series: http_server_requests_seconds_count{job="quorate", instance="b", uri="/nacos/v1/cs/configs", status="503"}
        values: 0+4x15
      - series: http_server_requests_seconds_count{job="quorate", instance="b", uri="/nacos/v1/console/health/readiness", status="503"}
        values: 0+20x15
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="QuorateRequestsRefused", instance="a"}', value: 1 }

  - name: refused calls count, but not missing configs, denials or health checks
    interval: 1m
    input_series:
      - *serving
      - series: quorate_grpc_calls_seconds_count{job="quorate", instance="a", type="ConfigQueryRequest", code="0"}
        values: 0+94x15
      - series: quorate_grpc_calls_seconds_count{job="quorate", instance="a", type="ConfigQueryRequest", code="503"}
        values: 0+3x15
      - series: quorate_grpc_calls_seconds_count{job="quorate", instance="a", type="ConfigBatchListenRequest", code="301"}
        values: 0+3x15
      - series: quorate_grpc_calls_seconds_count{job="quorate", instance="b", type="ConfigQueryRequest", code="300"}
        values: 0+48x15
      - series: quorate_grpc_calls_seconds_count{job="quorate", instance="b", type="ConfigQueryRequest", code="403"}
        values: 0+48x15
      - series: quorate_grpc_calls_seconds_count{job="quorate", instance="b", type="ConfigQueryRequest", code="503"}
        values: 0+4x15
      - series: quorate_grpc_calls_seconds_count{job="quorate", instance="b", type="HealthCheckRequest", code="500"}
        values: 0+20x15
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="QuorateCallsRefused", instance="a"}', value: 1 }

  - name: slow requests count, but not long polls
    interval: 1m
    input_series:
      - *serving
      - series: http_server_requests_seconds_bucket{job="quorate", instance="a", uri="/nacos/v1/cs/configs", le="1"}
        values: 0+980x15
      - series: http_server_requests_seconds_bucket{job="quorate", instance="a", uri="/nacos/v1/cs/configs", le="2.5"}
        values: 0+1000x15
      - series: http_server_requests_seconds_bucket{job="quorate", instance="a", uri="/nacos/v1/cs/configs", le="+Inf"}
        values: 0+1000x15
      - series: http_server_requests_seconds_bucket{job="quorate", instance="b", uri="/nacos/v1/cs/configs", le="1"}
        values: 0+995x15
      - series: http_server_requests_seconds_bucket{job="quorate", instance="b", uri="/nacos/v1/cs/configs", le="2.5"}
        values: 0+1000x15
      - series: http_server_requests_seconds_bucket{job="quorate", instance="b", uri="/nacos/v1/cs/configs", le="+Inf"}
        values: 0+1000x15
      - series: http_server_requests_seconds_bucket{job="quorate", instance="b", uri="/nacos/v1/cs/configs/listener", le="1"}
        values: 0x15
      - series: http_server_requests_seconds_bucket{job="quorate", instance="b", uri="/nacos/v1/cs/configs/listener", le="2.5"}
        values: 0x15
      - series: http_server_requests_seconds_bucket{job="quorate", instance="b", uri="/nacos/v1/cs/configs/listener", le="+Inf"}
        values: 0+1000x15
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="QuorateRequestsSlow", instance="a"}', value: 1 }

  - name: slow syncs
    interval: 1m
    input_series:
      - *serving
      - series: quorate_log_sync_seconds_bucket{job="quorate", instance="a", le="0.1"}
        values: 0+980x15
      - series: quorate_log_sync_seconds_bucket{job="quorate", instance="a", le="0.25"}
        values: 0+1000x15
      - series: quorate_log_sync_seconds_bucket{job="quorate", instance="a", le="+Inf"}
        values: 0+1000x15
      - series: quorate_log_sync_seconds_bucket{job="quorate", instance="b", le="0.1"}
        values: 0+995x15
      - series: quorate_log_sync_seconds_bucket{job="quorate", instance="b", le="0.25"}
        values: 0+1000x15
      - series: quorate_log_sync_seconds_bucket{job="quorate", instance="b", le="+Inf"}
        values: 0+1000x15
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="QuorateDiskSlow", instance="a"}', value: 1 }

  - name: slow notifications
    interval: 1m
    input_series:
      - *serving
      - series: quorate_notify_delay_seconds_bucket{job="quorate", instance="a", le="1"}
        values: 0+980x15
      - series: quorate_notify_delay_seconds_bucket{job="quorate", instance="a", le="2.5"}
        values: 0+1000x15
      - series: quorate_notify_delay_seconds_bucket{job="quorate", instance="a", le="+Inf"}
        values: 0+1000x15
      - series: quorate_notify_delay_seconds_bucket{job="quorate", instance="b", le="1"}
        values: 0+995x15
      - series: quorate_notify_delay_seconds_bucket{job="quorate", instance="b", le="2.5"}
        values: 0+1000x15
      - series: quorate_notify_delay_seconds_bucket{job="quorate", instance="b", le="+Inf"}
        values: 0+1000x15
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="QuorateNotificationsSlow", instance="a"}', value: 1 }

  - name: failed logins add up over the nodes
    interval: 1m
    input_series:
      - *serving
      - series: quorate_failed_logins_total{job="quorate", instance="a"}
        values: 0+4x20
      - series: quorate_failed_logins_total{job="quorate", instance="b"}
        values: 0+4x20
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="QuorateLoginsFailing"}', value: 1 }

  - name: a burst of failed logins, and then a few
    interval: 1m
    input_series:
      - *serving
      - series: quorate_failed_logins_total{job="quorate", instance="b"}
        values: 0 100+5x20
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - { expr: *firing, eval_time: 15m, exp_samples: [] }

  - name: an identity provider keeps failing for one node, and fails briefly for another
    interval: 1m
    input_series:
      - *serving
      - series: quorate_sso_failures_total{job="quorate", instance="a"}
        values: 0+1x20 20x10
      - series: quorate_sso_failures_total{job="quorate", instance="b"}
        values: 0x7 500x22
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: &provider_failing
          - { labels: '{alertname="QuorateIdentityProviderFailing", instance="a"}', value: 1 }
      - { expr: *firing, eval_time: 19m, exp_samples: *provider_failing }
      - { expr: *firing, eval_time: 26m, exp_samples: [] }

  - name: one access log keeps dropping lines, and another drops a burst
    interval: 1m
    input_series:
      - *serving
      - series: quorate_access_log_dropped_total{job="quorate", instance="a"}
        values: 0+1x20 20x10
      - series: quorate_access_log_dropped_total{job="quorate", instance="b"}
        values: 0x7 500x22
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: &log_dropping
          - { labels: '{alertname="QuorateAccessLogDropping", instance="a"}', value: 1 }
      - { expr: *firing, eval_time: 19m, exp_samples: *log_dropping }
      - { expr: *firing, eval_time: 26m, exp_samples: [] }

  - name: the restart that turns encryption on leaves a node out, and no alert comes before it
    interval: 1m
    input_series:
      - series: quorate_serving{job="quorate", instance="b"}
        values: 1x150
      - series: quorate_encrypted{job="quorate", instance="a"}
        values: 0x139 1x10
      - series: quorate_encrypted{job="quorate", instance="b"}
        values: 0x99 1x50
      - series: quorate_encrypted{job="quorate", instance="c"}
        values: 0x69 1x80
    promql_expr_test:
      - { expr: *firing, eval_time: 69m, exp_samples: [] }
      - { expr: *firing, eval_time: 129m, exp_samples: [] }
      - expr: *firing
        eval_time: 130m
        exp_samples:
          - { labels: '{alertname="QuorateNodeUnencrypted", instance="a"}', value: 1 }
      - { expr: *firing, eval_time: 140m, exp_samples: [] }

  - name: a refused listen is one alert as its client moves between nodes, until it is mended
    interval: 1m
    input_series:
      - *serving
      - series: quorate_refused_listens{job="quorate", instance="a"}
        values: 0x4 2x4 0x10
      - series: quorate_refused_listens{job="quorate", instance="b"}
        values: 0x7 1x6 0x5
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples: &listens_refused
          - { labels: '{alertname="QuorateListensRefused"}', value: 1 }
      - { expr: *firing, eval_time: 9m, exp_samples: *listens_refused }
      - { expr: *firing, eval_time: 14m, exp_samples: *listens_refused }
      - { expr: *firing, eval_time: 15m, exp_samples: [] }

  - name: TLS files stay unusable, and others are mended
    interval: 1m
    input_series:
      - *serving
      - series: quorate_tls_reload_failing{job="quorate", instance="a"}
        values: 1x10
      - series: quorate_tls_reload_failing{job="quorate", instance="b"}
        values: 1x3 0x6
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="QuorateTlsReloadFailing", instance="a"}', value: 1 }

  - name: registrations stay uncommitted, and others are committed after an election
    interval: 1m
    input_series:
      - *serving
      - series: quorate_registrations_uncommitted{job="quorate", instance="a"}
        values: 0 1x4 0x4
      - series: quorate_registrations_uncommitted{job="quorate", instance="b"}
        values: 0 40 40 0x7
    promql_expr_test:
      - { expr: *firing, eval_time: 2m, exp_samples: [] }
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="QuorateRegistrationsUncommitted", instance="a"}', value: 1 }
      - { expr: *firing, eval_time: 6m, exp_samples: [] }

  - name: over a fifth of the instances stay unhealthy, which is one alert, until it is only a fifth
    interval: 1m
    input_series:
      - *serving
      - series: quorate_serving{job="quorate", instance="a"}
        values: 1x20
      - series: quorate_instances{job="quorate", instance="a"}
        values: 100x20
      - series: quorate_instances{job="quorate", instance="b"}
        values: 100x20
      - series: quorate_instances_unhealthy{job="quorate", instance="a"}
        values: 21x11 20x8
      - series: quorate_instances_unhealthy{job="quorate", instance="b"}
        values: 21x11 20x8
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 10m
        exp_samples: &instances_unhealthy
          - { labels: '{alertname="QuorateInstancesUnhealthy"}', value: 1 }
      - { expr: *firing, eval_time: 12m, exp_samples: [] }

  - name: an empty registry and two unhealthy instances are quiet, but three are not
    interval: 1m
    input_series:
      - *serving
      - series: quorate_instances{job="quorate", instance="b"}
        values: 0x14 4x30
      - series: quorate_instances_unhealthy{job="quorate", instance="b"}
        values: 0x14 2x14 3x15
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - { expr: *firing, eval_time: 29m, exp_samples: [] }
      - { expr: *firing, eval_time: 40m, exp_samples: *instances_unhealthy }

  - name: a node that is cut off still counts instances as unhealthy that have recovered
    interval: 1m
    input_series:
      - *serving
      - series: quorate_serving{job="quorate", instance="a"}
        values: 0x15
      - series: quorate_instances{job="quorate", instance="a"}
        values: 100x15
      - series: quorate_instances_unhealthy{job="quorate", instance="a"}
        values: 50x15
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="QuorateNodeNotServing", instance="a"}', value: 1 }

  - name: one webhook's backlog stays, which is one alert, while another's empties now and then
    interval: 1m
    input_series:
      - *serving
      - series: quorate_serving{job="quorate", instance="a"}
        values: 1x20
      - series: quorate_webhook_backlog{job="quorate", instance="a", webhook="chat"}
        values: 1+1x16 0x3
      - series: quorate_webhook_backlog{job="quorate", instance="b", webhook="chat"}
        values: 1+1x16 0x3
      - series: quorate_webhook_backlog{job="quorate", instance="b", webhook="deploys"}
        values: 50x9 0 50x9
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="QuorateWebhookBacklog", webhook="chat"}', value: 1 }
      - { expr: *firing, eval_time: 17m, exp_samples: [] }

  - name: a node that is cut off still counts events that have been delivered
    interval: 1m
    input_series:
      - *serving
      - series: quorate_serving{job="quorate", instance="a"}
        values: 0x20
      - series: quorate_webhook_backlog{job="quorate", instance="a", webhook="chat"}
        values: 5x20
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="QuorateNodeNotServing", instance="a"}', value: 1 }

  - name: events that are dropped alert for an hour, and those of long ago do not
    interval: 1m
    input_series:
      - series: quorate_serving{job="quorate", instance="b"}
        values: 1x70
      - series: quorate_webhook_dropped_total{job="quorate", instance="b", webhook="chat"}
        values: 0x4 3x65
      - series: quorate_webhook_dropped_total{job="quorate", instance="b", webhook="deploys"}
        values: 9x70
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 5m
        exp_samples: &dropped
          - { labels: '{alertname="QuorateWebhookEventsDropped", webhook="chat"}', value: 1 }
      - { expr: *firing, eval_time: 60m, exp_samples: *dropped }
      - { expr: *firing, eval_time: 66m, exp_samples: [] }

  - name: backups stop after the second and resume, while a daily one is not yet due
    interval: 1m
    input_series:
      - series: quorate_serving{job="quorate", instance="b"}
        values: 1x210
      - series: quorate_backup_last_success_timestamp_seconds{job="quorate", instance="a"}
        values: 1x59 3600x139 12000x10
      - series: quorate_backup_interval_seconds{job="quorate", instance="a"}
        values: 3600x210
      - series: quorate_backup_last_success_timestamp_seconds{job="quorate", instance="b"}
        values: 1x210
      - series: quorate_backup_interval_seconds{job="quorate", instance="b"}
        values: 86400x210
    promql_expr_test:
      - { expr: *firing, eval_time: 195m, exp_samples: [] }
      - expr: *firing
        eval_time: 196m
        exp_samples: &backups_stopped
          - { labels: '{alertname="QuorateBackupsStopped", instance="a"}', value: 1 }
      - { expr: *firing, eval_time: 200m, exp_samples: [] }

  - name: of two new nodes, one never writes a backup, and the other is slow to write its first
    interval: 1m
    input_series:
      - series: quorate_serving{job="quorate", instance="b"}
        values: 1x150
      - series: quorate_backup_last_success_timestamp_seconds{job="quorate", instance="a"}
        values: _x130 0x20
      - series: quorate_backup_interval_seconds{job="quorate", instance="a"}
        values: _x130 3600x20
      - series: quorate_backup_last_success_timestamp_seconds{job="quorate", instance="b"}
        values: _x130 0x9 8400x10
      - series: quorate_backup_interval_seconds{job="quorate", instance="b"}
        values: _x130 3600x20
    promql_expr_test:
      - { expr: *firing, eval_time: 139m, exp_samples: [] }
      - { expr: *firing, eval_time: 145m, exp_samples: *backups_stopped }
