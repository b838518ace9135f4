# Alerts on topotopd's metrics. The thresholds are starting points: a batch machine is meant to queue.
groups:
  - name: topotop-contention
    rules:
      - alert: TopotopCgroupStarved
        expr: |
          sum without (cpu, core, l1, l2, l3, l4, l5, group, die, numa, package)
            (rate(topotop_cgroup_wait_seconds_total{cgroup=~"/.*"}[5m])) > 0.1
          > sum without (cpu, core, l1, l2, l3, l4, l5, group, die, numa, package)
            (rate(topotop_cgroup_run_seconds_total[5m]))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.cgroup }} on {{ $labels.instance }} waits for a CPU longer than it runs'

      - alert: TopotopNoisyNeighbour
        # PromQL cannot compare two labels. The part after "unless" is the waits behind the cgroup itself.
        expr: |
          rate(topotop_cgroup_blame_seconds_total{cgroup=~"/.*", culprit=~"/.*"}[5m]) > 0.25
          unless on (job, instance, cgroup, culprit)
          label_replace(sum by (job, instance, cgroup) (topotop_cgroup_blame_seconds_total),
                        "culprit", "$1", "cgroup", "(.*)")
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.cgroup }} on {{ $labels.instance }} waits {{ $value | printf "%.2f" }} s
            a second behind {{ $labels.culprit }}

      - alert: TopotopCgroupThrottled
        expr: rate(topotop_cgroup_blame_seconds_total{cgroup=~"/.*", culprit="(quota)"}[5m]) > 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: 'A CPU quota holds back {{ $labels.cgroup }} on {{ $labels.instance }}'

      - alert: TopotopThreadsStacked
        expr: |
          (rate(topotop_cpu_wait_seconds_total[5m]) > 0.5
           and ignoring (mode) rate(topotop_cpu_seconds_total{mode="idle"}[5m]) < 0.1)
          and on (job, instance)
          max by (job, instance) (rate(topotop_cpu_seconds_total{mode="idle"}[5m])) > 0.9
        for: 15m
        labels:
          severity: info
        annotations:
          summary: 'Threads queue for CPU {{ $labels.cpu }} of {{ $labels.instance }} while another is idle'

  # topotopd's own verdict, for every rule and your own too. It repeats some of the alerts above, and more
  # surely; keep those for where findings are turned off.
  - name: topotop-findings
    rules:
      - alert: TopotopFinding
        # Without the culprit, so that a change of it does not start the wait again.
        expr: |
          max without (culprit, culprit_name) (topotop_finding_severity_ratio) > 0.2
          and on (job, instance, rule) rate(topotop_findings_lost_seconds_total[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.rule }} on {{ $labels.instance }}{{ with $labels.cgroup }} in {{ . }}{{ end }}
            has a severity of {{ $value | humanizePercentage }}
          description: 'For the cause and advice, run there: topotop explain --since -15min'

  - name: topotop-health
    rules:
      - alert: TopotopDown
        expr: up == 0 and on (job, instance) last_over_time(topotop_build_info[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'topotopd on {{ $labels.instance }} does not answer'

      - alert: TopotopNotMeasuring
        expr: rate(topotop_measured_seconds_total[5m]) < 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'topotopd on {{ $labels.instance }} measures less than half of the time'

      - alert: TopotopWithoutBPF
        expr: topotop_build_info{collector="proc"}
        for: 15m
        labels:
          severity: info
        annotations:
          summary: 'topotopd on {{ $labels.instance }} only estimates from /proc; see topotop doctor'

      - alert: TopotopUnattributedTime
        expr: |
          sum by (job, instance) (rate(topotop_cpu_seconds_total{mode="unattributed"}[5m]))
          / sum by (job, instance) (rate(topotop_cpu_seconds_total[5m])) > 0.05
        for: 15m
        labels:
          severity: info
        annotations:
          summary: 'Over 5% of the CPU time of {{ $labels.instance }} is not traced to a task'

      - alert: TopotopSeriesOverflow
        expr: rate(topotop_export_overflows_total[5m]) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: 'Cgroups of {{ $labels.instance }} count as (overflow); set depth or max_cgroup_series'
