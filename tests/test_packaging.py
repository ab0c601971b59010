import os
import shutil
import subprocess
import sys

import pytest

from tests.builders import REPOSITORY, TINY, numbered_frames, write_video


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, built from a copy of the sources and unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in ("src", "conf"):
        shutil.copytree(REPOSITORY / name, folder / "copy" / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("setup.cfg", "pyproject.toml", "requirements.txt", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, folder / "copy")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, folder / "copy"], check=True)
    return folder / "site"


def files(folder, pattern):
    return {path.relative_to(folder).as_posix() for path in folder.rglob(pattern)}


def test_the_wheel_holds_every_module_and_config_and_nothing_called_src(installed):
    assert files(installed / "tubecnn", "*.py") == files(REPOSITORY / "src/tubecnn", "*.py") | {"conf/__init__.py"}
    assert files(installed / "tubecnn/conf", "*.yaml") == files(REPOSITORY / "conf", "*.yaml")
    assert files(installed / "tubecnn", "*.html") == files(REPOSITORY / "src/tubecnn", "*.html") != set()
    assert {path.name for path in installed.iterdir() if path.suffix != ".dist-info"} == {"bin", "tubecnn"}


def test_the_installed_command_trains_into_a_new_folder_under_outputs(installed, tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    subprocess.run([installed / "bin/tubecnn", "train", *TINY], cwd=tmp_path, env=environment, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["outputs"]
    (model,) = tmp_path.glob("outputs/*/model.ckpt")
    write_video(tmp_path / "new.mp4", numbered_frames(9))
    arguments = [installed / "bin/tubecnn", "predict", f"checkpoint={model}", "input=new.mp4", "output=found"]
    subprocess.run(arguments, cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "found/new.tubes.mp4").is_file()
