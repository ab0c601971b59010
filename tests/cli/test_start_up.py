import subprocess
import sys

import pytest

from tests.builders import REPOSITORY


def run(line, output):
    verb, *words = line.split()
    command = [sys.executable, "-X", "importtime", "-m", f"src.{verb}", f"output={output}", *words]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert " hydra\n" in done.stderr
    assert " torch\n" not in done.stderr
    assert "Traceback" not in done.stderr
    return done


def test_help_comes_without_torch(tmp_path):
    assert "usage: tubecnn train" in run("train --help", tmp_path).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train dataset.rot=x", "dataset.rot"),
        ("train dataset=jhmdb dataset.root=absent", "Cannot read J-HMDB"),
        ("train encoder.weights=absent.pth", "absent.pth, which encoder.weights names"),
        ("train encoder=dinov2 encoder.name=./absent", "absent, which encoder.name names"),
        ("train model=jdd model.joints=absent.json", "absent.json, which model.joints names"),
        ("check dataset=custom dataset.root=absent", "absent"),
        ("predict checkpoint=absent.ckpt input=setup.cfg", "absent.ckpt, which checkpoint names"),
        ("predict checkpoint=setup.cfg input=absent", "no video or folder at absent"),
        ("evaluate checkpoint=absent.ckpt dataset=synthetic", "absent.ckpt, which checkpoint names"),
        ("evaluate predictions=absent.json truth=absent.json", "absent.json"),
        ("compare runs=absent", "no folder absent"),
    ],
)
def test_a_mistake_is_named_without_torch_or_a_traceback(line, message, tmp_path):
    done = run(line, tmp_path)
    assert done.returncode == 1
    assert done.stderr.count("Error:") == 1
    assert message in done.stderr.partition("Error:")[2]
