# promtool test rules alerts.test.yml
# Each case has series that must fire and series that must not.
rule_files: [alerts.yml]
tests:
  - name: starved over all nodes; neither a busy nor a tiny cgroup is
    interval: 1m
    input_series:
      - series: 'topotop_cgroup_wait_seconds_total{instance="a", cgroup="/api", numa="0"}'
        values: '0+20x30'
      - series: 'topotop_cgroup_wait_seconds_total{instance="a", cgroup="/api", numa="1"}'
        values: '0+20x30'
      - series: 'topotop_cgroup_run_seconds_total{instance="a", cgroup="/api", numa="0"}'
        values: '0+30x30'
      - series: 'topotop_cgroup_wait_seconds_total{instance="a", cgroup="/busy", numa="0"}'
        values: '0+20x30'
      - series: 'topotop_cgroup_run_seconds_total{instance="a", cgroup="/busy", numa="0"}'
        values: '0+60x30'
      - series: 'topotop_cgroup_wait_seconds_total{instance="a", cgroup="/tiny", numa="0"}'
        values: '0+2x30'
      - series: 'topotop_cgroup_run_seconds_total{instance="a", cgroup="/tiny", numa="0"}'
        values: '0+1x30'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopCgroupStarved
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cgroup: /api}
            exp_annotations:
              summary: '/api on a waits for a CPU longer than it runs'

  - name: a neighbour is another cgroup, and costs much
    interval: 1m
    input_series:
      - series: 'topotop_cgroup_blame_seconds_total{instance="a", cgroup="/api", culprit="/batch"}'
        values: '0+30x30'
      - series: 'topotop_cgroup_blame_seconds_total{instance="a", cgroup="/api", culprit="/cron"}'
        values: '0+3x30'
      - series: 'topotop_cgroup_blame_seconds_total{instance="a", cgroup="/batch", culprit="/batch"}'
        values: '0+90x30'
      - series: 'topotop_cgroup_blame_seconds_total{instance="a", cgroup="/api", culprit="(quota)"}'
        values: '0+30x30'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopNoisyNeighbour
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cgroup: /api, culprit: /batch}
            exp_annotations:
              summary: '/api on a waits 0.50 s a second behind /batch'

  - name: throttled
    interval: 1m
    input_series:
      - series: 'topotop_cgroup_blame_seconds_total{instance="a", cgroup="/api", culprit="(quota)"}'
        values: '0+30x30'
      - series: 'topotop_cgroup_blame_seconds_total{instance="a", cgroup="/web", culprit="(quota)"}'
        values: '0+3x30'
      - series: 'topotop_cgroup_blame_seconds_total{instance="a", cgroup="/web", culprit="/api"}'
        values: '0+30x30'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopCgroupThrottled
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cgroup: /api, culprit: (quota)}
            exp_annotations:
              summary: 'A CPU quota holds back /api on a'

  - name: stacked beside an idle CPU, but not on a full machine
    interval: 1m
    input_series:
      - series: 'topotop_cpu_wait_seconds_total{instance="a", cpu="0"}'
        values: '0+60x30'
      - series: 'topotop_cpu_seconds_total{instance="a", cpu="0", mode="idle"}'
        values: '0+0x30'
      - series: 'topotop_cpu_seconds_total{instance="a", cpu="1", mode="idle"}'
        values: '0+59x30'
      - series: 'topotop_cpu_wait_seconds_total{instance="b", cpu="0"}'
        values: '0+60x30'
      - series: 'topotop_cpu_seconds_total{instance="b", cpu="0", mode="idle"}'
        values: '0+0x30'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopThreadsStacked
        exp_alerts:
          - exp_labels: {severity: info, instance: a, cpu: "0"}
            exp_annotations:
              summary: 'Threads queue for CPU 0 of a while another is idle'

  - name: down, if it was a topotopd
    interval: 1m
    input_series:
      - series: 'up{instance="a"}'
        values: '1 1 0+0x28'
      - series: 'topotop_build_info{instance="a"}'
        values: '1 1 stale'
      - series: 'up{instance="other"}'
        values: '0+0x30'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: 'topotopd on a does not answer'

  - name: no frames; a restart is no cause
    interval: 1m
    input_series:
      - series: 'topotop_measured_seconds_total{instance="a"}'
        values: '60+0x30'
      - series: 'topotop_measured_seconds_total{instance="b"}'
        values: '0+60x24 30+60x5'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopNotMeasuring
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: 'topotopd on a measures less than half of the time'

  - name: without BPF
    interval: 1m
    input_series:
      - series: 'topotop_build_info{instance="a", collector="proc"}'
        values: '1+0x30'
      - series: 'topotop_build_info{instance="b", collector="bpf"}'
        values: '1+0x30'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopWithoutBPF
        exp_alerts:
          - exp_labels: {severity: info, instance: a, collector: proc}
            exp_annotations:
              summary: 'topotopd on a only estimates from /proc; see topotop doctor'

  - name: unattributed time
    interval: 1m
    input_series:
      - series: 'topotop_cpu_seconds_total{instance="a", mode="unattributed"}'
        values: '0+6x30'
      - series: 'topotop_cpu_seconds_total{instance="a", mode="run"}'
        values: '0+54x30'
      - series: 'topotop_cpu_seconds_total{instance="b", mode="unattributed"}'
        values: '0+1x30'
      - series: 'topotop_cpu_seconds_total{instance="b", mode="run"}'
        values: '0+59x30'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopUnattributedTime
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations:
              summary: 'Over 5% of the CPU time of a is not traced to a task'

  - name: overflow that goes on
    interval: 1m
    input_series:
      - series: 'topotop_export_overflows_total{instance="a"}'
        values: '0+5x30'
      - series: 'topotop_export_overflows_total{instance="b"}'
        values: '0 9+0x29'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopSeriesOverflow
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations:
              summary: 'Cgroups of a count as (overflow); set depth or max_cgroup_series'

  - name: a finding that lasts, whoever the culprit; not a mild, a cheap or a short one
    interval: 1m
    input_series:
      - series: 'topotop_finding_severity_ratio{instance="a", rule="stacked", cgroup="/api", culprit="/x"}'
        values: '0.5x24 stale'
      - series: 'topotop_finding_severity_ratio{instance="a", rule="stacked", cgroup="/api", culprit="/y"}'
        values: '_x25 0.5x5'
      - series: 'topotop_finding_severity_ratio{instance="a", rule="stacked", cgroup="/mild"}'
        values: '0.1x30'
      - series: 'topotop_finding_severity_ratio{instance="a", rule="stacked", cgroup="/short"}'
        values: '_x25 0.9x5'
      - series: 'topotop_findings_lost_seconds_total{instance="a", rule="stacked"}'
        values: '0+30x30'
      - series: 'topotop_finding_severity_ratio{instance="a", rule="trend", cgroup="/cheap"}'
        values: '0.9x30'
      - series: 'topotop_findings_lost_seconds_total{instance="a", rule="trend"}'
        values: '0+1x30'
    alert_rule_test:
      - eval_time: 30m
        alertname: TopotopFinding
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, rule: stacked, cgroup: /api}
            exp_annotations:
              summary: 'stacked on a in /api has a severity of 50%'
              description: 'For the cause and advice, run there: topotop explain --since -15min'
