import os
import signal
import subprocess
import sys
import weakref
from types import SimpleNamespace

import pynvml
import pytest
import torch

from tests.builders import config
from tubecnn.callbacks import gpu
from tubecnn.callbacks.gpu import Gpu, GpuScheduler, visible_gpus
from tubecnn.cli.processes import run_on_devices
from tubecnn.errors import UserError

JOB = """
import logging, sys
from tubecnn.callbacks.gpu import Gpu, GpuScheduler
logging.basicConfig(stream=sys.stdout, format="%(message)s")
gpus = [Gpu(0, "a", 0.9), Gpu(1, "full", 0.1), Gpu(2, "c", 1.0)]
with GpuScheduler(folder=sys.argv[1], poll_seconds=0.05, gpus=lambda: gpus).lease(1) as leased:
    print(leased)
    sys.stdin.read()
"""


def test_parallel_jobs_get_a_gpu_each_and_a_killed_one_gives_its_back(tmp_path):
    command = [sys.executable, "-u", "-c", JOB, tmp_path]
    jobs = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    try:
        said = {job.stdout.readline().strip()[:7]: job for job in jobs}
        assert set(said) == {"[0]", "[2]", "Waiting"}
        os.kill(said["[2]"].pid, signal.SIGKILL)
        assert said["Waiting"].stdout.readline() == "[2]\n"
    finally:
        for job in jobs:
            job.kill()
            job.communicate()


def test_jobs_spread_before_they_share_and_take_all_or_nothing(tmp_path, monkeypatch):
    scheduler = GpuScheduler(2, folder=tmp_path, gpus=lambda: [Gpu(0, "a", 0.3), Gpu(1, "b", 0.9)])
    monkeypatch.setattr(gpu.time, "sleep", lambda _: 1 / 0)  # ends a wait
    with scheduler.lease(1) as first, scheduler.lease(1) as second, scheduler.lease(1) as third:
        assert (first, second, third) == ([1], [0], [1])
        with pytest.raises(ZeroDivisionError), scheduler.lease(2):
            pass
        with scheduler.lease(1) as fourth:
            assert fourth == [0]
    with scheduler.lease(2) as both:
        assert both == [0, 1]
    with pytest.raises(UserError, match="can see 2"), scheduler.lease(3):
        pass


def test_memory_is_asked_for_by_the_uuids_that_cuda_makes_visible(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: SimpleNamespace(uuid="ca"[index]))
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", ["GPU-a", "GPU-b", "GPU-c"].index)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", lambda index: SimpleNamespace(free=index, total=4))
    assert visible_gpus() == [Gpu(0, "c", 0.5), Gpu(1, "a", 0.0)]


def test_the_entry_point_holds_the_lease_while_the_job_runs(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(gpu, "visible_gpus", lambda: [Gpu(0, "a", 0.8), Gpu(1, "b", 0.9)])
    seen = []

    def work(given):
        seen.append(given["trainer"]["devices"])
        if len(seen) == 1:
            run_on_devices(config(), work)

    run_on_devices(config(), work)
    run_on_devices(config(), work)
    assert seen == [[1], [0], [1]]


def test_a_failed_job_lets_go_of_its_tensors_though_its_error_is_kept(tmp_path):
    watched = []

    def job():
        tensor = torch.zeros(1)
        watched.append(weakref.ref(tensor))
        raise MemoryError

    with pytest.raises(MemoryError) as kept, GpuScheduler(folder=tmp_path, gpus=lambda: [Gpu(0, "a", 1.0)]).lease(1):
        job()
    assert kept.traceback
    assert watched[0]() is None
