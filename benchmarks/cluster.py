"""A Dask scheduler, two workers and the caller, each in a network namespace of its own. Linux, as root.

    python benchmarks/cluster.py FEATURES.npz

Each job runs locally, on the cluster, and on the cluster while a worker is killed. The namespaces share
one bridge, and reach nothing else. The caller's traffic is read from its interface, and its reading of
files from the kernel's count, less what starting Python takes.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from memory import write_shards

import gengap

HOSTS = {"scheduler": "10.0.0.1", "first": "10.0.0.2", "second": "10.0.0.3", "caller": "10.0.0.4"}
ADDRESS = f"tcp://{HOSTS['scheduler']}:8786"
ROWS, WIDTH = 400_000, 256
JOBS = {
    "analyze, standardized": "gengap.analyze('rows', standardize=True, **where).curve.measured.test_error",
    "forecast, an estimator": "gengap.forecast('rows', learner='boosting', ignore=REST, **where).score",
    "embed": "gengap.embed('net.safetensors', 'rows', ignore='label', **where).sum(0)",
}
CALLER = """
import json, pathlib, distributed, pyarrow.parquet, sklearn.ensemble, gengap.gap.analyze, gengap
def counts():
    link = next(line.split() for line in open('/proc/net/dev') if 'link' in line)
    return int(link[1]) + int(link[9]), int(pathlib.Path('/proc/self/io').read_text().split()[1])
REST = [f'x{{place}}' for place in range(4, {width})]
where = {where}
before = counts()
answer = {job}
print(json.dumps([answer.tolist(), *(b - a for a, b in zip(before, counts()))]))
"""


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def connect():
    subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
    ip("link add bridge0 up type bridge")
    for name, host in HOSTS.items():
        ip(f"netns add {name}")
        ip(f"link add {name} up master bridge0 type veth peer name link0 netns {name}")
        ip(f"-n {name} address add {host}/24 dev link0")
        ip(f"-n {name} link set link0 up")
        ip(f"-n {name} link set lo up")


def start(name, *words, **settings):
    return subprocess.Popen(["ip", "netns", "exec", name, sys.executable, *words], **settings)


def daemon(name, kind, *words):
    host = HOSTS[name]
    quiet = ["--host", host, "--no-dashboard", "--dashboard-address", f"{host}:0"]
    return start(
        name, "-m", f"distributed.cli.dask_{kind}", *quiet, *words, stderr=subprocess.DEVNULL, cwd="/"
    )


def worker(name):
    return daemon(name, "worker", ADDRESS, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")


def call(job, where, victim=None, after=0):
    """The answer, the bytes sent and received, the bytes read, and the seconds."""
    began = time.perf_counter()
    code = CALLER.format(job=job, where=where, width=WIDTH)
    caller = start("caller", "-c", code, stdout=subprocess.PIPE)
    if victim:
        time.sleep(after)
        assert caller.poll() is None
        victim.send_signal(signal.SIGKILL)
    return *json.loads(caller.communicate()[0]), time.perf_counter() - began


def main():
    connect()
    Path("rows").mkdir()
    write_shards("rows", "parquet", ROWS, WIDTH, shard_rows=50_000)
    size = sum(path.stat().st_size for path in Path("rows").iterdir())
    print(f"{ROWS:,} × {WIDTH} in Parquet: {size / 1e6:.0f} MB")
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 0.1, shape) for shape in [(8, WIDTH), (10, 8)]]
    gengap.Network(weights, [np.zeros(8), np.zeros(10)], "relu").save("net.safetensors")
    daemons = [daemon("scheduler", "scheduler"), worker("first"), worker("second")]
    try:
        for name, job in JOBS.items():
            local, *_ = call(job, {})
            whole = call(job, {"scheduler": ADDRESS})
            killed = call(job, {"scheduler": ADDRESS}, daemons[-1], after=0.6 * whole[-1])
            daemons[-1] = worker("second")
            apart = [np.abs(np.array(run[0]) / local - 1).max() for run in (whole, killed)]
            print(
                f"{name}: differs from a local run by {apart[0]:.0e}, and {apart[1]:.0e} with a worker "
                f"killed. The caller sent and received {whole[1] / 1e6:.0f} MB, and read "
                f"{whole[2] / 1e6:.0f} MB.",
                flush=True,
            )
    finally:
        for process in daemons:
            process.kill()


if __name__ == "__main__":
    if sys.argv[-1] != "--inside":
        script, data = (str(Path(name).absolute()) for name in sys.argv[:2])
        with tempfile.TemporaryDirectory() as folder:
            command = ["unshare", "--net", "--mount", sys.executable, script, data, "--inside"]
            sys.exit(subprocess.call(command, cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"}))
    main()
