"""The x86 machines. Their CPUs are numbered by socket, then core, then thread."""

from lab import Machine

# Two sockets of two cores of two threads. Each socket is one L3 cache and one node.
TWO_SOCKETS = Machine("two-sockets", "x86", {})

# Four sockets of two cores. Node 0 has two of them, node 1 has no memory and node 2 no CPUs.
# CPU 1 is isolated, CPU 3 is nohz_full, CPU 5 has never been online, and CPUs 6 and 7 are not plugged in.
ODD = Machine("odd", "x86", {
    "SOCKETS": 4, "CORES": 2, "THREADS": 1, "PLUGGED": 6, "NODES": "0-3:1024 4-7:0 :256",
    "APPEND": "isolcpus=1 nohz_full=3 irqaffinity=0 maxcpus=5 possible_cpus=8",
})
