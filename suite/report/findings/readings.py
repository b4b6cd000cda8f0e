"""What is said of a table that can be read in two ways."""

from suite.analysis.cases import BASELINE
from suite.analysis.readings import Answer, Doubt
from suite.report.findings.rankings import answer
from suite.report.wording import label, listed, with_range
from suite.results.schema import DatasetFacts


def in_full(doubt: Doubt) -> list[str]:
    """Both scores, each reading's ranking, what they agree on, and how to settle it."""
    measured = [each for each in doubt.answers if each is doubt.lead or each.finished]
    rankings = [answer(each.part, each.ranking) for each in measured]
    return [side_by_side(doubt), *rankings, *_agreement(doubt), *settling(doubt)]


def in_brief(doubt: Doubt) -> str:
    return " ".join([side_by_side(doubt), *settling(doubt)])


def side_by_side(doubt: Doubt) -> str:
    """The scores of the leading reading's first algorithm, of those that have one in both."""
    opening, lead, other = f"{doubt.dataset} can be read in two ways", doubt.lead, doubt.other
    if other is None:
        return f"{opening}, and these results hold only the scores {lead.reading.condition}."
    if not other.finished:
        return f"{opening}. The scores here hold {lead.reading.condition}; those {_unfinished(other)}."
    ours, theirs = _scores(lead), _scores(other)
    shared = sorted((name for name in ours if name in theirs), key=lambda name: name == BASELINE)
    if not shared:
        return f"{opening}, and no algorithm is ranked both {lead.reading.condition} and {other.reading.condition}."
    return f"{opening}: {shared[0]} has {ours[shared[0]]}, and {theirs[shared[0]]}."


def _unfinished(other: Answer) -> str:
    return f"{other.reading.condition} are unfinished, and may differ"


def _scores(each: Answer) -> dict[str, str]:
    metric, condition = each.ranking.metric, each.reading.condition
    return {
        one.case.algorithm: f"{label(metric)} {with_range(metric, one.score)} {condition}"
        for one in each.ranking.standings
    }


def _agreement(doubt: Doubt) -> list[str]:
    rankings, first, agreed = [each.ranking for each in doubt.answers], doubt.first_in_both, []
    if first and not any(each.at_chance for each in rankings):
        agreed.append(f"{first} {'is best' if all(each.has_winner for each in rankings) else 'comes first'}")
    if above := doubt.above_baseline_in_both:
        agreed.append(f"{listed(above)} {'beats' if len(above) == 1 else 'beat'} {BASELINE}")
    return [f"In both readings of {doubt.dataset}, {', and '.join(agreed)}."] if agreed else []


def settling(doubt: Doubt) -> list[str]:
    if doubt.other is None:
        return []
    lead, other = doubt.lead.reading, doubt.other.reading
    return [
        f"To settle {doubt.dataset}, give {lead.options} {lead.condition} (the scores in results.csv), "
        f"or {other.options} {other.condition}."
    ]


def how_it_differs(lead: DatasetFacts, other: DatasetFacts) -> list[str]:
    """A heading, and then what is found and done in the other reading alone."""
    assert other.reading
    said = [note for note in other.notes if note not in lead.notes]
    said += [f"Dropped {column}: {why}." for column, why in other.dropped.items() if column not in lead.dropped]
    said += [f"Kept {column}." for column in lead.dropped if column not in other.dropped]
    return [f"The second reading holds {other.reading.condition}.", *said]
