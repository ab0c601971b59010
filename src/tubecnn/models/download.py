"""Fetching a file of weights into the cache."""

import logging
import re
import socket
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlparse

import torch
from filelock import FileLock

from tubecnn.data.cache import cache_folder
from tubecnn.errors import UserError
from tubecnn.models.tensor_file import read_tensor_file

log = logging.getLogger(__name__)

DOWNLOAD_TIMEOUT = 30  # seconds of silence


def download_weights(url: str, remedy: str) -> Path:
    """Fetch once. By torch's convention, a name ending in ``-<hex>`` gives the start of the SHA-256."""
    address = urlparse(url)
    path = cache_folder() / "weights" / re.sub(r"[^\w.-]", "_", f"{address.netloc}{address.path}{address.query}")
    path.parent.mkdir(parents=True, exist_ok=True)
    digest = re.search(r"-([0-9a-f]{8,64})\.\w+$", address.path)
    with FileLock(f"{path}.lock"):
        if not path.exists():
            log.info("Downloading %s", url)
            previous = socket.getdefaulttimeout()
            socket.setdefaulttimeout(DOWNLOAD_TIMEOUT)  # torch's downloader has none of its own
            try:
                torch.hub.download_url_to_file(url, str(path), hash_prefix=digest[1] if digest else None)
                read_tensor_file(path, "")
            except (OSError, HTTPException, RuntimeError, UserError) as error:
                path.unlink(missing_ok=True)
                cause = "what arrived is not a checkpoint" if isinstance(error, UserError) else error
                raise UserError(f"Cannot download {url}: {cause}.\n{remedy}") from None
            finally:
                socket.setdefaulttimeout(previous)
    return path
