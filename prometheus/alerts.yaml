# List this file under `rule_files` in prometheus.yml, and scrape Crawlarr as the job `crawlarr`.
groups:
  - name: crawlarr
    rules:
      - alert: CrawlarrDown
        expr: up{job="crawlarr"} == 0 or absent(up{job="crawlarr"})
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Crawlarr does not answer, so no site is watched
      - alert: CrawlarrConfigRefused
        expr: crawlarr_config_ok == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Crawlarr refused an edit of its config; `crawlarr check` says why
      - alert: CrawlarrRunNotPublished
        expr: crawlarr_last_run_success == 0
        # A failed run is tried again several times within this.
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The latest run of {{ $labels.site }} failed or was held back
      - alert: CrawlarrRunOverdue
        expr: crawlarr_overdue == 1 unless crawlarr_last_run_success == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No run of {{ $labels.site }} was published when its schedule says
      - alert: CrawlarrSiteHasErrors
        expr: sum without (severity) (crawlarr_findings{severity="error"}) > 0
        labels:
          severity: warning
        annotations:
          summary: "Errors on {{ $labels.site }}: {{ $value }}"
