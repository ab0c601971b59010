import numpy as np

from tests.builders import record, still_tube
from tubecnn.metrics.evaluation import evaluate
from tubecnn.reporting.report import write_report
from tubecnn.settings import Scoring
from tubecnn.structures import Annotations


def test_a_report_of_101_classes_lists_each_and_stays_small(tmp_path):
    random, classes = np.random.default_rng(0), tuple(f"LongActionName{index:03d}" for index in range(101))
    truth, found = [], []
    for index, label in enumerate(classes * 4):
        guess = label if random.random() < 0.7 else str(random.choice(classes))
        truth.append(record(still_tube(label, 5, 30), name=f"v{index}", label=label))
        found.append(record(still_tube(guess, int(random.integers(20)), 30, score=random.random()), name=f"v{index}"))
    evaluation = evaluate(Annotations(classes, tuple(found)), Annotations(classes, tuple(truth)), Scoring())
    write_report(tmp_path / "report.html", "Many", {}, evaluation, {})
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(name in page for name in classes)
    assert len(page) < 2_000_000
