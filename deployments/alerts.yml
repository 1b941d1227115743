# Prometheus alerts for Slowwave. docs/monitoring.md says what to do about each.
groups:
  - name: slowwave
    rules:
      - alert: SlowwaveDown
        expr: up{job="slowwave"} == 0
        for: 2m
      - alert: SlowwaveBacklogOld
        expr: slowwave_backlog_age_seconds > 26 * 3600
      - alert: SlowwaveBacklogBlocked
        expr: slowwave_backlog_blocked == 1
        for: 30m
      - alert: SlowwaveSessionsFailing
        expr: slowwave_failed_sessions > 0
        for: 1h
      - alert: SlowwaveBackgroundFailing
        expr: increase(slowwave_background_failures_total[15m]) > 3
      - alert: SlowwaveBackupBehind
        expr: slowwave_backup_behind == 1
        for: 1h
      - alert: SlowwaveConfigInvalid
        expr: slowwave_config_valid == 0
        for: 5m
      - alert: SlowwaveServerErrors
        expr: sum(increase(slowwave_requests_total{status=~"5.."}[10m])) > 5
      - alert: SlowwaveRecallSlow
        expr: histogram_quantile(0.95, rate(slowwave_recall_seconds_bucket[10m])) > 0.5
        for: 10m
