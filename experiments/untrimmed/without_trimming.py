"""Copy a checkpoint with trimming switched off: ``python without_trimming.py model.ckpt copy.ckpt``."""

import sys

import torch


def main(source: str, target: str) -> None:
    content = torch.load(source, weights_only=True)
    content["settings"]["linking"]["trim"] = False
    torch.save(content, target)


if __name__ == "__main__":
    main(*sys.argv[1:])
