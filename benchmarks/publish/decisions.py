"""The claims' verdicts, and the tests behind each."""

from collections import Counter
from typing import Any

from markdown import cell, table
from stored import Run

WORST_FIRST = ["refuted", "inconclusive", "supported"]


def lead(test: dict[str, Any]) -> float:
    if test["measured"] is None:
        return float("inf")
    return float(test["measured"] / test["target"]) ** (-1 if test["test"] == "max_duration" else 1)


def summary(run: Run) -> str:
    """The claims that are not supported, each with its worst test."""
    claims = run.report["claims"]
    counts = Counter(claim["verdict"] for claim in claims)
    rows = []
    for claim in sorted(claims, key=lambda claim: WORST_FIRST.index(claim["verdict"])):
        if claim["verdict"] != "supported":
            tests = [test for test in claim["tests"] if test["verdict"] == claim["verdict"]]
            worst = min(tests, key=lead)
            share = f"{len(tests)} of {len(claim['tests'])}"
            where = ": ".join(filter(None, [run.rows[worst["row"] - 1].swept, worst["reason"]]))
            rows.append([claim["text"], claim["verdict"], share, where])
    return (
        f"Of {len(claims)} claims and aims, {counts['supported']} are supported, "
        f"{counts['refuted']} refuted and {counts['inconclusive']} inconclusive.\n\n"
        + table("Claim | Verdict | In tests | The worst", rows)
    )


def evidence(test: dict[str, Any]) -> str:
    times = [
        f"{timing['result']} {cell(timing['median_ns'] / 1e3)} µs" for timing in test["timings"]
    ]
    counters = [f"`{counter['metric']}` {counter['value']:g}" for counter in test["evidence"]]
    return ", ".join(times + counters)


def records(run: Run) -> str:
    parts = []
    for claim in run.report["claims"]:
        rows = [
            [run.rows[test["row"] - 1].swept, test["verdict"], test["reason"], evidence(test)]
            for test in claim["tests"]
        ]
        parts.append(f"## {claim['verdict'].capitalize()}: {claim['text']}")
        parts.append(table("Row | Verdict | Because | Evidence", rows))
    gaps = "\n".join(f"- {gap}" for gap in run.report["not_covered"])
    return "\n\n".join([*parts, "## What the run does not cover", gaps])
