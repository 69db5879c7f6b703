"""The benchmarks' splits, figures and resumable results."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

protocol = SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "benchmarks/protocol.py"))


def test_a_split_never_tests_what_it_trained_on():
    classes = [list(range(10)), list(range(10, 15))]
    train, labels, test, truth = protocol.split(classes, 3, run=0, most_tested=4)
    assert not set(train) & set(test)
    assert labels.tolist() == [item >= 10 for item in train] == [0, 0, 0, 1, 1, 1]
    assert truth.tolist() == [item >= 10 for item in test] == [0, 0, 0, 0, 1, 1]
    assert protocol.split(classes, 3, run=1)[0] != train


def test_balanced_accuracy_counts_classes_alike():
    figures = protocol.accuracies(np.array([0, 0, 0, 1]), np.zeros(4, int))
    assert figures == {"balanced": 50, "plain": 75}
    assert protocol.interval([1, 2, 3, 4, 5]) == "3.0 ± 2.0"


def test_a_ledger_makes_each_run_once(tmp_path):
    for value, runs in ((1, 2), (2, 3)):
        ledger = protocol.Ledger(tmp_path / "results.jsonl")
        for run in range(runs):
            ledger.once({"value": value}.copy, run=run)
    assert [row["value"] for row in ledger.rows] == [1, 1, 2]
