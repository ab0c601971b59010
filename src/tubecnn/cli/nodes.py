"""This machine's place in a run on several."""

import os

from tubecnn.cli.config import Config
from tubecnn.errors import UserError

VARIABLES = ("MASTER_ADDR", "MASTER_PORT", "NODE_RANK")


def node_rank(config: Config, in_sweep: bool = False) -> int:
    """0 on the first or only node. Ways of starting that would train the wrong thing are refused."""
    nodes = config["trainer"]["num_nodes"]
    if "TORCHELASTIC_RUN_ID" in os.environ:
        raise UserError("Start tubecnn without torchrun: trainer.devices=N starts a process for each device.")
    if nodes == 1:
        return 0
    if in_sweep:
        raise UserError("A sweep's job runs on one node. Set trainer.num_nodes=1; trainer.devices may be more.")
    if missing := [name for name in VARIABLES if not os.environ.get(name)]:
        raise UserError(f"trainer.num_nodes={nodes} needs {', '.join(missing)} in each node's environment.")
    if not isinstance(nodes, int) or os.environ["NODE_RANK"] not in map(str, range(nodes)):
        raise UserError(
            f"NODE_RANK={os.environ['NODE_RANK']} does not fit trainer.num_nodes={nodes}; it counts from 0."
        )
    return int(os.environ["NODE_RANK"])
