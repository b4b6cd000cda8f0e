"""Doubts in the user's words: when each reading holds, and what the guarded one does."""

from suite.tables.leaks.suspects import Suspect
from suite.tables.splitting import GROUP_COLUMN, ORDER_COLUMN

DROPPED_AS = {
    "subject": GROUP_COLUMN,
    "time": ORDER_COLUMN,
    "blocks": ORDER_COLUMN,
    "counter": "serial number",
    "giveaway": "gives the label away",
}
CONDITIONS = {
    "subject": ("for new rows of the same {}", "for rows of a new {}"),
    "time": ("for rows within the same range of {}", "for later rows by {}"),
    "blocks": ("if the order of the rows means nothing", "for a new stretch of rows"),
    "copies": ("if new rows repeat known ones", "for rows that copy no known one"),
    "interpolated": ("if the interpolated rows are real", "without the interpolated rows"),
    "counter": ("if {} is a measurement", "if {} only numbers the rows"),
    "giveaway": ("if {} is known before the label", "if {} is not known before the label"),
}
"""The plain reading's, then the guarded one's."""
FINDINGS = {
    "subject": "Rows with the same {} are alike. No split separates them.",
    "time": "The rows change with {}. Each split trains on earlier rows and tests on later ones, with no repeats.",
    "blocks": "Neighbouring rows (by {}) are alike. Each split tests one block of each class, with no repeats.",
    "copies": "Some {}. No split separates copies.",
    "interpolated": "{} rows lie on a line between two others of their class, as after SMOTE. They are left out.",
}


def condition(doubts: list[Suspect], guarded: bool) -> str:
    # Of several subjects, the last holds the others.
    last = {each.name if each.kind in ("counter", "giveaway") else each.kind: each for each in doubts}
    return " and ".join(CONDITIONS[each.kind][guarded].format(each.name) for each in last.values())


def findings(doubts: list[Suspect]) -> list[str]:
    named = [(each.kind, each.name if each.columns or each.kind != "blocks" else "the file's order") for each in doubts]
    return [FINDINGS[kind].format(name) for kind, name in named if kind in FINDINGS]
