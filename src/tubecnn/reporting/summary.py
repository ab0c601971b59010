"""The main scores, for a terminal."""

import re
from collections.abc import Mapping

from tubecnn.reporting.tables import terminal_table

SHOWN = ("frame_m?ap_.*", "video_m?ap_.*", "temporal_m?ap_.*", "(mean_class_)?accuracy", "joint_pck_.*")
FEW_VIDEOS = 30


def summary(scores: Mapping[str, float], videos: int) -> str:
    """Of ``metrics.json``'s ``scores`` on that many test ``videos``."""
    rows = [
        [name, f"{100 * value:5.1f}"]
        for pattern in SHOWN
        for name, value in scores.items()
        if re.fullmatch(f"test/(proposal_)?{pattern}", name)
    ]
    protocol = next(name.partition("/")[2] for name in scores if name.startswith("protocol/"))
    table = terminal_table([f"On {videos} test videos ({protocol})", "    %"], rows)
    caution = f"\nThese are rough: one video is {100 / videos:.0f} % of the test." if videos < FEW_VIDEOS else ""
    return f"{table}{caution}"
