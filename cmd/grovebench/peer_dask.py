import functools
import logging
import os
import subprocess
import sys
import time

import dask
from distributed import Client, LocalCluster

workers, slots, program = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
values = sys.stdin.read().splitlines()
task = functools.partial(subprocess.check_output, text=True)

dask.config.set({
    "distributed.scheduler.worker-saturation": 2.0,  # a task waits at the worker for each slot
    "distributed.worker.profile.enabled": False,
})
options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
with LocalCluster(n_workers=workers, threads_per_worker=slots, **options) as cluster, Client(cluster) as client:
    client.run(task, ["true"])
    began = time.perf_counter()
    outputs = client.gather(client.map(task, [[program, value] for value in values], pure=False))
    print("".join(outputs), end="", flush=True)
    os.write(3, str(time.perf_counter() - began).encode())
