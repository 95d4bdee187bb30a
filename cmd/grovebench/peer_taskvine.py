import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import time

import ndcctools.taskvine as vine

workers, slots, program = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
values = sys.stdin.read().splitlines()


def run(commands):
    for command in commands:
        task = vine.Task(command)
        task.set_cores(1)
        task.set_memory(1)
        task.set_disk(1)
        manager.submit(task)
    outputs = []
    while not manager.empty():
        if task := manager.wait(5):
            if not task.successful():
                sys.exit(f"{task.command}: {task.result}, exit code {task.exit_code}")
            outputs.append(task.output or "")
    return "".join(outputs)


with tempfile.TemporaryDirectory() as folder:
    # The manager cannot be held to loopback, so it gets a password.
    password = os.path.join(folder, "password")
    with open(password, "w") as file:
        file.write(secrets.token_hex())
    manager = vine.Manager(port=0, run_info_path=os.path.join(folder, "info"))
    manager.set_password_file(password)
    manager.set_scheduler("fcfs")
    manager.tune("wait-for-workers", workers)
    manager.tune("wait-retrieve-many", 1)
    manager.tune("proportional-resources", 0)
    manager.tune("resource-submit-multiplier", 2)  # a task waits at the worker for each slot
    start = [os.path.join(os.path.dirname(sys.executable), "vine_worker"), "--parent-death", "--single-shot", "--password", password,
             "--cores", str(slots), "--memory", "1000", "--disk", "1000", "--workspace", folder, "127.0.0.1", str(manager.port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started = [subprocess.Popen([a + f"/{i}" if a == folder else a for a in start], **quiet) for i in range(workers)]
    try:
        run(["true"] * workers * slots)
        began = time.perf_counter()
        print(run(shlex.join(["exec", program, value]) for value in values), end="", flush=True)
        os.write(3, str(time.perf_counter() - began).encode())
    finally:
        for worker in started:
            worker.terminate()
        for worker in started:
            worker.wait()
        del manager
