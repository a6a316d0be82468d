# Example alerting rules for Prometheus. They assume one installation, scraped under the job name `regate`.
groups:
  - name: regate
    rules:
      - alert: RegateDown
        expr: absent(regate_redis_up{job="regate"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: 'No regate server answers, or it cannot reach Redis. Verdicts are not being kept.' }

      - alert: RegateRoleMissing
        expr: max by (role) (regate_processes) == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: 'No process runs the role {{ $labels.role }}.' }

      - alert: RegateBehind
        expr: max(regate_behind) == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'Verdicts may be out of date. `regate status` says since when and why.' }

      - alert: RegatePolicyRefused
        expr: max(regate_policy_refused) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          { summary: 'The changed policy is not in force, and a restart would fail. `regate status` says why.' }

      - alert: RegateStillLoading
        expr: max(regate_loaded) == 0
        for: 1h
        labels: { severity: warning }
        annotations: { summary: 'The catalog has been loading for an hour.' }

      - alert: RegateSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(regate_change_to_verdict_seconds_bucket[15m]))) > 60
        for: 30m
        labels: { severity: info }
        annotations: { summary: 'Verdicts follow changes by more than a minute. More gate processes may help.' }

      - alert: RegateOutputFailing
        expr: max by (sink) (increase(regate_sink_failures_total[10m])) > 0 and max by (sink) (regate_sink_undelivered) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: 'The output {{ $labels.sink }} keeps failing. `regate status` says why.' }

      - alert: RegateLostEvents
        expr: max(increase(regate_repairs_total[1d])) > 0
        labels: { severity: info }
        annotations:
          { summary: "A resync repaired changes for which no event came. The consumer's log names the entities." }

      - alert: RegateRecordsSetAside
        expr: max(increase(regate_set_aside_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          { summary: 'Records of the change log could not be decoded. Check the topics and the schema registry.' }

      - alert: RegateCatalogWithheld
        expr: max(regate_withheld_types) > 0
        labels: { severity: warning }
        annotations: { summary: 'The token may not list the whole catalog, so verdicts may be missing or too mild.' }

      - alert: RegateResyncOverdue
        expr: time() - max(regate_last_resync_timestamp_seconds) > 24 * 3600
        labels: { severity: warning }
        annotations: { summary: 'No resync has ended for a day, so a lost event would go unrepaired.' }

      - alert: RegateStateLost
        expr: time() - max(regate_last_rebuild_timestamp_seconds) < 3600
        labels: { severity: warning }
        annotations:
          { summary: 'Redis was wiped or rewound. Import the last export to get baselines and waivers back.' }
