# A Prometheus that scrapes this machine's `topotopd --listen 127.0.0.1:9477`.
global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: topotop
    static_configs:
      - targets: ['127.0.0.1:9477']
