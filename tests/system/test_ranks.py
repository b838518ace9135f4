"""Ranks from a launcher's environment, and the recordings of a job's ranks as one."""

import json
import os
import socket

import pytest

from harness import assert_close, json_lines, keys, open_to_all, rows, total
from kernel import wait_until
from peers import as_user

pytestmark = pytest.mark.any_load

ENVIRONMENTS = {
    "open-mpi": (["PMIX_RANK=1", "OMPI_COMM_WORLD_RANK=7", "SLURM_PROCID=0", "SLURM_STEP_ID=0"], 7),
    "mpich": (["SLURM_STEP_ID=0", "PMI_RANK=0", "SLURM_PROCID=3"], 0),
    "srun": (["SLURM_PROCID=9999999", "SLURM_STEP_ID=0"], 9999999),
    "batch-script": (["SLURM_PROCID=0"], None),
    "not-a-number": (["PMI_RANK=1x"], None),
    "too-large": (["PMI_RANK=10000000"], None),
    "other-name": (["MY_PMI_RANK=1", "PMI_RANKS=1"], None),
    "inside-a-value": (["A=" + "x" * 253 + "PMI_RANK=1"], None),
    "after-many": ([f"V{i}={'x' * i}" for i in range(300)] + ["PMI_RANK=12"], 12),
}


def test_short_processes_have_their_launchers_rank(root, rig):
    script = "\n".join(f"env -i {' '.join(variables)} {rig.program(name)} burn 0.001"
                       for name, (variables, _) in ENVIRONMENTS.items())

    report = rig.stat("--by", "command,rank", "-m", "run_s", "--", "sh", "-c", script)

    for name, (_, rank) in ENVIRONMENTS.items():
        assert [row["key"]["rank"] for row in rows(report, command=name)] == [rank], name


@pytest.mark.parametrize("collector", ["bpf", "proc"])
def test_a_process_older_than_the_daemon_has_its_rank(root, rig, monkeypatch, collector):
    with monkeypatch.context() as launcher:
        launcher.setenv("PMI_RANK", "41")
        load = rig.spinner()
    daemon = rig.daemon("--collector", collector)

    def ranks():
        return keys(rig.stat("--socket", daemon.socket, "--pid", load.pid, "--by", "rank", "-d", "50ms"),
                    "rank")

    wait_until(lambda: ranks() == {41}, "the rank")


def record_ranks(rig, daemon, hosts, user=(), launch="7"):
    """Each rank burns a tenth of a second more than the one before, and fails with its number."""
    gate = rig.directory / "gate"
    gate.unlink(missing_ok=True)
    ranks = []
    for rank, host in enumerate(hosts):
        script = f"touch {gate}{launch}{rank}; until [ -e {gate} ]; do sleep 0.05; done; " \
                 f"{rig.program('solver')} burn {0.1 * (rank + 1)}; exit {rank}"
        rig.prefix = [*user, "env", f"PMI_RANK={rank}", f"PMI_SIZE={len(hosts)}", f"PMIX_NAMESPACE={launch}"]
        if host:
            rig.prefix += ["unshare", "--uts", "sh", "-c", f'hostname {host}; exec "$@"', "sh"]
        source = ["--socket", daemon.socket] if daemon else []
        ranks.append(rig.start("topotop", "record", *source, "-o", rig.directory / f"{launch}-%h-%r.topo",
                               "--", "sh", "-c", script))
    rig.prefix = []
    wait_until(lambda: len(list(rig.directory.glob(f"gate{launch}?"))) == len(hosts), "all ranks")
    gate.touch()
    assert [rank.wait() for rank in ranks] == list(range(len(hosts)))
    files = [rig.directory / f"{launch}-{host or socket.gethostname()}-{rank}.topo"
             for rank, host in enumerate(hosts)]
    return files, [json_lines(rank.stdout)[0]["run_s"] for rank in ranks]


def test_files_of_two_hosts_are_one_job(root, rig):
    files, truth = record_ranks(rig, None, ["a", "b", "b"])

    job = rig.stat("--replay", *files, "--by", "host,rank,command", "-m", "run_s")
    machines = rig.stat("--replay", *files, "--whole-machine", "--by", "host,command", "-m", "run_s")
    whole = rig.stat("--replay", *files, "-m", "run_s,available_s")
    (run,) = json.loads(rig.run("topotop", "runs", *files, "-m", "run_s", "--format", "json").stdout)["runs"]
    explained = rig.run("topotop", "explain", "--replay", *files, "--format", "json")

    for rank, host in enumerate("abb"):
        assert_close(total(job, "run_s", host=host, rank=rank, command="solver"), truth[rank], 0.3)
    assert_close(total(machines, "run_s", host="b", command="solver"), sum(truth), 0.3)
    assert total(whole, "available_s") <= 2.01 * os.cpu_count() * whole["seconds"]
    assert run["files"] == [str(file) for file in files]
    assert (run["status"], run["metadata"]["host"], run["metadata"]["exit_status"]) == ("complete", "a b",
                                                                                        "1")
    assert run["values"]["run_s"] == pytest.approx(total(job, "run_s"))
    assert explained.returncode == 0, explained.stderr
    assert "stacked" not in {entry["rule"] for entry in json.loads(explained.stdout)["not_checked"]
                             if "span" not in entry["why"]}


def test_an_ordinary_user_records_ranks_through_the_service(root, rig):
    open_to_all(rig)
    daemon = rig.daemon()
    files, truth = record_ranks(rig, daemon, [None, None], as_user(4242))
    others, _ = record_ranks(rig, daemon, [None, None], as_user(4242), launch="8")

    job = rig.stat("--replay", files[0], "--replay", files[1], "--by", "rank,command", "-m", "run_s")
    runs = json.loads(rig.run("topotop", "runs", *files, *others, "--format", "json").stdout)["runs"]
    twice = rig.run("topotop", "stat", "--replay", files[0], files[0])
    mixed = rig.run("topotop", "stat", "--replay", files[0], others[1])

    for rank in (0, 1):
        assert_close(total(job, "run_s", rank=rank, command="solver"), truth[rank], 0.3)
    assert [run["files"] for run in runs] == [list(map(str, files)), list(map(str, others))]
    assert twice.returncode == 2 and "the same recording" in twice.stderr
    assert mixed.returncode == 2 and "launched separately" in mixed.stderr


def test_names_of_files(rig):
    without_rank = rig.run("topotop", "record", "-o", rig.directory / "%r", "-d", "10ms")
    rig.start("topotop", "record", "-o", rig.directory / "5%-%%r%")
    wait_until((rig.directory / "5%-%r%").exists, "the file")
    wait_until(lambda: (rig.directory / "5%-%r%").stat().st_size, "its header")
    second = rig.run("topotop", "record", "--force", "-o", rig.directory / "5%-%%r%", "-d", "10ms")

    assert without_rank.returncode == 2 and "no launcher" in without_rank.stderr
    assert second.returncode == 1 and "put %r in the name" in second.stderr
