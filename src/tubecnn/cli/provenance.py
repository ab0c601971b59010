"""What a run was made with."""

import json
import platform
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]


def provenance() -> dict[str, Any]:
    packages = {each.name.lower(): each.version for each in metadata.distributions() if each.name}
    return {
        "command": sys.argv,
        **_commit(),
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": dict(sorted(packages.items())),
    }


def _commit() -> dict[str, Any]:
    """Of the checkout that the code runs from, or the one that pip installed it from."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=PACKAGE, capture_output=True, text=True, check=True).stdout

    with suppress(OSError, subprocess.CalledProcessError):
        git("ls-files", "--error-unmatch", "__init__.py")  # an environment may lie inside another repository
        return {"commit": git("rev-parse", "HEAD").strip(), "modified": bool(git("status", "--porcelain"))}
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("tubecnn").read_text("direct_url.json") or "{}")
        return {"commit": origin["vcs_info"]["commit_id"], "modified": False}
    return {"commit": None, "modified": None}
