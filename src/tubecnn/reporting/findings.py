"""What ``predict`` found, for a terminal."""

from collections.abc import Sequence

from tubecnn.reporting.tables import terminal_table
from tubecnn.structures import VideoRecord

SHOWN_TUBES, SHOWN_ROWS = 5, 60


def findings_table(videos: Sequence[VideoRecord], min_score: float) -> str:
    rows: list[list[object]] = []
    for video in videos:
        if video.score is not None:
            rows.append([video.id, video.label, f"{video.score:.2f}", f"0-{video.frames - 1}", ""])
        elif not video.tubes:
            rows.append([video.id, f"(nothing scores {min_score:g})", "", "", ""])
        for tube in sorted(video.tubes[:SHOWN_TUBES], key=lambda tube: tube.start):
            seconds = f"{tube.seconds[0]:.2f}-{tube.seconds[1]:.2f}" if tube.seconds else ""
            rows.append([video.id, tube.label, f"{tube.score:.2f}", f"{tube.start}-{tube.stop - 1}", seconds])
        if weaker := video.tubes[SHOWN_TUBES:]:
            rows.append([video.id, f"({len(weaker)} weaker tubes)", "", "", ""])
    rest = "\nThe rest are in tubes.csv." if rows[SHOWN_ROWS:] else ""
    return terminal_table(["video", "action", "score", "frames", "seconds"], rows[:SHOWN_ROWS]) + rest
