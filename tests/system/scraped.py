"""Reads /metrics, directly and through a Prometheus of the test's own."""

import http.client
import json
import re
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlencode

import servers
from kernel import PATIENCE_S, wait_until

SHIPPED = Path(__file__).resolve().parents[2] / "packaging/prometheus"


def request(port, path, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response, response.read().decode()
    finally:
        connection.close()


def promtool(*args, text=None):
    done = subprocess.run([servers.program("usr/bin/promtool"), *args], input=text, capture_output=True,
                          text=True, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stdout + done.stderr


def logged_port(process, pattern):
    def find():
        process.assert_running()
        return re.findall(pattern + r"127\.0\.0\.1:([1-9]\d*)\D", process.stderr.read_text())

    return int(wait_until(find, "the port")[-1])


class Page:
    def __init__(self, text):
        self.text = text
        self.series = {}
        for line in text.split("\n")[:-1]:
            if not line.startswith("#"):
                name, labels, value = re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line).groups()
                pairs = re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels or "")
                key = name, frozenset((label, re.sub(r"\\(.)", r"\1", text)) for label, text in pairs)
                assert key not in self.series, f"twice: {line}"
                self.series[key] = float(value)

    def select(self, metric, /, **labels):
        """Pairs of labels and value. `metric` is without "topotop_"."""
        return [(dict(has), value) for (name, has), value in self.series.items()
                if name == f"topotop_{metric}" and has >= set(labels.items())]

    def total(self, metric, /, **labels):
        """An absent series is an error, not zero."""
        found = self.select(metric, **labels)
        assert found, f"no {metric} {labels} in\n{self.text}"
        return sum(value for _, value in found)

    def cgroups(self):
        return {labels["cgroup"] for labels, _ in self.select("cgroup_run_seconds_total")}


class Exporter:
    def __init__(self, rig, *args, config="", listen="127.0.0.1:0"):
        self.config = rig.directory / f"{id(self)}.conf"
        self.config.write_text(f"[prometheus]\n{config}\n")
        self.daemon = rig.daemon("-i", "100ms", "--config", self.config, *args,
                                 *(["--listen", listen] if listen else []))
        self.port = logged_port(self.daemon, "http://")
        wait_until(lambda: self.page().series, "the first frame")

    def page(self):
        response, text = request(self.port, "/metrics")
        assert response.status == 200
        return Page(text)

    def reload(self, text):
        """Returns the page after it, whether it succeeded or not."""
        def reloads():
            return self.daemon.stderr.read_text().count('"TOPOTOP_EVENT": "reload"')

        before = reloads()
        self.config.write_text(text)
        self.daemon.popen.send_signal(signal.SIGHUP)
        wait_until(lambda: reloads() > before, "the reload")
        self.port = logged_port(self.daemon, "http://")
        wait_until(lambda: self.page().series, "the first frame")
        # Monitors start anew, and have no value until a whole interval has passed.
        return self.page_after(self.page_after(time.time()).total("last_frame_timestamp_seconds") + 0.1)

    def page_after(self, wall_s):
        """Once it covers all that happened until then."""
        def covering():
            page = self.page()
            return page.total("last_frame_timestamp_seconds") > wall_s + 0.05 and page

        return wait_until(covering, "the next frame")


class Prometheus:
    def __init__(self, rig, exporters):
        config = rig.directory / "prometheus.yml"
        config.write_text(json.dumps({
            "global": {"scrape_interval": "500ms"},
            "rule_files": [str(SHIPPED / "alerts.yml")],
            "scrape_configs": [{
                "job_name": "topotop",
                "static_configs": [{"targets": [f"127.0.0.1:{exporter.port}" for exporter in exporters]}],
            }],
        }))
        self.process = rig.start(servers.program("usr/bin/prometheus"), f"--config.file={config}",
                                 f"--storage.tsdb.path={rig.directory / 'tsdb'}",
                                 "--web.listen-address=127.0.0.1:0")
        self.port = logged_port(self.process, r'"Listening on" address=')
        wait_until(lambda: request(self.port, "/-/ready")[0].status == 200, "Prometheus")

    def ask(self, endpoint, parameters):
        response, text = request(self.port, f"/api/v1/{endpoint}?{urlencode(parameters)}")
        assert response.status == 200, f"{parameters}: {text}"
        return json.loads(text)["data"]

    def query(self, expression):
        return [float(result["value"][1]) for result in self.ask("query", {"query": expression})["result"]]
