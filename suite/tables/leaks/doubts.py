"""Which suspects are doubts: those on which a small forest's plain and guarded scores disagree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from suite.datasets.folds import Strata
from suite.datasets.spec import DatasetSpec
from suite.datasets.table import Table
from suite.tables.grouping import can_be_split, feature_name, joined, named_values
from suite.tables.leaks.copies import SEED, interpolated_rows, near_copies
from suite.tables.leaks.ids import REPEATED_ID, ROW_ID, serial_columns
from suite.tables.leaks.probe import Probe, drifts, label_runs, likeness, lost_by_neighbours, score
from suite.tables.leaks.suspects import Suspect, orders, subjects
from suite.tables.model.table_format import Matrix
from suite.tables.splitting import Division
from suite.worker.prepare import MOST_LEVELS

FEWEST_ROWS = 30
FEWEST_ROWS_IN_TIME = 90
"""With fewer, the first training set would be too small to fit."""
LEAST_LIKENESS = 0.15
STRONG_LIKENESS = 0.5
LEAST_LOSS = 0.05
"""The readings disagree if the guarded one lowers the forest's balanced accuracy by this much."""
LEAST_LOSS_TO_EVIDENCE = 0.03
"""The same for a suspect that would lead."""
FEW_SUBJECTS = 7
LEAST_LOSS_TO_FEW = 0.15
"""Most tables have a category with a few values, and holding one out always costs a little."""
MOST_UNNAMED = 4
"""Of the columns that nothing marks as a subject, those whose rows lie closest are measured."""
MOST_SCORED = 4


@dataclass(frozen=True)
class Doubts:
    guards: list[Suspect]
    """What the guarded reading honours."""
    disputed: list[Suspect]
    """Those of them on which the readings disagree. With none, the guarded reading is the only one."""
    set_aside: list[Suspect]
    """Weak doubts beside a strong one. To honour them could ruin the reading that leads."""
    explained: set[str]
    """The columns that predict the label only through a subject or a time."""

    @property
    def guarded_leads(self) -> bool:
        return any(each.leads for each in self.disputed)


def interpolation(matrix: Matrix, labels: np.ndarray) -> Suspect | None:
    """Its values are the positions of the real rows."""
    made_up = interpolated_rows(matrix, labels)
    if not made_up.any():
        return None
    real = np.flatnonzero(~made_up)
    probes = Probe(matrix, labels), Probe(matrix.take(real, np.arange(len(matrix.names))), labels[real])
    plain, guarded = (score(each.features(each.sample, ()), Strata(each.labels[each.sample])) for each in probes)
    doubt = Suspect("interpolated", f"{made_up.sum():,}", real, leads=True)
    return doubt if plain - guarded >= LEAST_LOSS_TO_EVIDENCE else None


def find_doubts(
    table: Table,
    spec: DatasetSpec,
    matrix: Matrix,
    division: Division,
    useless: dict[str, str],
    giveaways: list[tuple[str, ...]],
    known: list[Suspect],
) -> Doubts:
    """`matrix` and `division` are the plain reading's, and `known` are the doubts that were found before them."""
    labels = division.strata.labels
    serials = serial_columns(table.features.drop(columns=list(useless)), labels)
    columns = [Suspect("counter", name, columns=(name,), leads=is_sure) for name, is_sure in serials.items()]
    for names in giveaways:
        # A label that every column gives away is the task itself.
        if not serials.keys() & names and {*matrix.names} - {*chain(serials, *giveaways)}:
            columns.append(Suspect("giveaway", " + ".join(names), columns=names))
    search = Search(Probe(matrix, labels), frozenset(name for each in columns for name in each.columns))
    counters = [*table.index, *(name for name in useless if useless[name] == ROW_ID), *filter(serials.get, serials)]
    suspects: list[Suspect] = []
    if division.own_folds is None:
        visible = np.flatnonzero([name not in search.hidden for name in matrix.names])
        copies = near_copies(matrix.take(np.arange(len(labels)), visible), labels) if len(visible) else []
        suspects += [Suspect("copies", *each, leads=True) for each in copies]
        suspects += _subjects_and_orders(table, spec, matrix, division, counters, REPEATED_ID in useless.values())
    rows = search.doubts(suspects, division.strata)

    # A subject, a time or a subject's age may give the label away, but dropping it is no cure.
    explained = {*each.columns for each in rows if each.leads or each.kind == "subject"}
    held_out = [each.values for each in rows if each.kind == "subject"]
    for groups in division.strata.groupings[:1] if spec.group is not None else held_out[-1:]:
        explained |= {*each.columns for each in columns if _describes(table, each, groups)}
    answered = explained | {feature_name(table, name) for name in (*spec.keep, *spec.drop)}
    columns = [each for each in columns if not answered.intersection(each.columns) and each.columns[0] in matrix.names]
    disputed = [*known, *rows, *(each for each in columns if search.matters(each))]
    # Kinds that stay beside a strong doubt: a coarser subject, and a column with which nothing else would show.
    strong = {each.kind for each in disputed if each.leads}
    set_aside = [each for each in disputed if strong and not each.leads and each.kind not in strong & {"subject"}]
    set_aside = [each for each in set_aside if each.kind != "giveaway"]
    disputed = [each for each in disputed if each not in set_aside]
    harmless = [each for each in columns if each.kind == "counter" and each.leads and each not in disputed]
    return Doubts([*disputed, *harmless], disputed, set_aside, explained)


def _subjects_and_orders(
    table: Table, spec: DatasetSpec, matrix: Matrix, division: Division, counters: list[str], has_ids: bool
) -> Iterator[Suspect]:
    labels, held = division.strata.labels, None if division.test is None else division.held_out
    # Dropped columns are suspects too: leaving a subject's name out does not make its rows independent.
    columns = pd.concat([pd.DataFrame(table.index), table.features], axis=1)
    if spec.group is None and spec.order is None:
        for each in subjects(columns, labels, [matrix.names[column] for column in matrix.texts], list(table.index)):
            if held is None or np.isin(each.values[held], np.delete(each.values, held)).any():
                yield each
    if spec.order is None and held is None:
        # Groups already explain why neighbours are alike, unless there is a date or a recording.
        is_grouped = spec.group is not None or has_ids
        group = None if spec.group is None else named_values(table, spec.group).column
        for each in orders(columns, labels, counters):
            if (each.leads or not is_grouped) and each.name != group:
                yield each


def _describes(table: Table, suspect: Suspect, groups: np.ndarray) -> bool:
    """Whether columns give the label away only by telling the subjects apart, as the ages of six patients do."""
    cells = table.features.groupby(list(suspect.columns), dropna=False, observed=True).ngroup().to_numpy()
    distinct = cells.max() + 1
    return bool(joined(groups, cells).max() + 1 == distinct > max(len(np.unique(groups)) / 2, table.labels.nunique()))


@dataclass(frozen=True)
class Search:
    probe: Probe
    hidden: frozenset[str]
    """Suspected columns, which the probe does without: beside one that gives the label away, nothing else shows."""

    def doubts(self, suspects: list[Suspect], strata: Strata) -> list[Suspect]:
        """The likeliest is honoured first and the rest are measured again, so that patients absorb their visits."""
        found: list[Suspect] = []
        search, suspects = self, self._shortlist(suspects)
        while len(strata.labels) >= FEWEST_ROWS and (doubt := search._first(suspects, strata, found)):
            found.append(doubt)
            strata = honouring(strata, doubt)
            search = replace(search, hidden=search.hidden | set(doubt.columns))
            # Later rows bring new subjects as often as they do in use.
            kinds = ("copies",) if strata.times is not None else ("copies", "subject", "time", "blocks")
            suspects = [each for each in suspects if each.name != doubt.name and each.kind in kinds]
            if doubt.kind == "subject":
                suspects = [each for each in suspects if each.leads or each.kind == "subject"]
        return found

    def matters(self, suspect: Suspect) -> bool:
        """Whether the forest scores higher with a suspected column than without."""
        rows = self.probe.sample
        strata = Strata(self.probe.labels[rows])
        with_it, without = (self.probe.features(rows, each) for each in (self.hidden - {*suspect.columns}, self.hidden))
        return score(with_it, strata) - score(without, strata) >= LEAST_LOSS

    def _shortlist(self, suspects: list[Suspect]) -> list[Suspect]:
        unnamed = [each for each in suspects if each.kind == "subject" and not each.leads]
        if len(unnamed) <= MOST_UNNAMED:
            return suspects
        unnamed.sort(key=lambda each: self.probe.spread(each, self.hidden))
        return [each for each in suspects if each not in unnamed[MOST_UNNAMED:]]

    def _first(self, suspects: list[Suspect], strata: Strata, found: list[Suspect]) -> Suspect | None:
        for suspect, alike in islice(self._ranked(suspects, strata, found), MOST_SCORED):
            if doubt := self._confirmed(suspect, alike, strata):
                return doubt
        return None

    def _ranked(self, suspects: list[Suspect], strata: Strata, found: list[Suspect]) -> Iterator[tuple[Suspect, float]]:
        """Those worth a forest, with their likeness, best reason first. Several often explain the same likeness."""
        alike = {each: self._likeness(each, strata) for each in suspects}
        copied_pairs = max(
            (_pairs(each.values) for each in suspects if each.kind == "copies" and alike[each]), default=0
        )
        recordings = [each for each in suspects if each.kind in ("time", "blocks") and each.leads and alike[each]]

        def merit(suspect: Suspect) -> float:
            # Copies share every value, which makes any column look like a subject, so they come first.
            if suspect.kind == "copies":
                return 3
            if suspect.kind != "subject":
                return alike[suspect] * (0.9 if suspect.columns else 0.8) + 0.3 * suspect.leads
            # A subject's name has more values than the subject's age or town, and is less often a measurement.
            pairs = _pairs(suspect.values)
            naming = 0.1 * np.log10(len(suspect.values) ** 2 / pairs) - 0.3 * (not suspect.columns)
            explains_the_copies = pairs <= 2 * copied_pairs and bool(suspect.columns)
            is_a_part = suspect.columns not in ((), (suspect.name,))
            evidence = 0.3 * (suspect.leads + suspect.named) - 0.1 * is_a_part
            return alike[suspect] * (1 + naming + 3 * explains_the_copies) + evidence

        for suspect in sorted(suspects, key=merit, reverse=True):
            if suspect.kind == "subject":
                if self._is_subject(suspect, alike[suspect], strata, found, recordings):
                    many = len(np.unique(suspect.values)) > MOST_LEVELS and bool(suspect.columns)
                    leads = suspect.leads or (many and alike[suspect] >= STRONG_LIKENESS)
                    yield replace(suspect, leads=leads), alike[suspect]
            elif alike[suspect] or (suspect.kind == "time" and self._drifts(suspect)):
                yield suspect, alike[suspect]

    def _likeness(self, suspect: Suspect, strata: Strata) -> float:
        """From 0 to 1: how much of what the suspect ties is alike, and not yet kept together."""
        if suspect.kind == "copies":
            bound = strata.groupings[0] if strata.groupings else np.arange(len(strata.labels))
            separated = len(np.unique(bound)) - len(np.unique(joined(bound, suspect.values)))
            found = separated / max(len(bound) - len(np.unique(suspect.values)), 1)
        else:
            rows, in_order = self.probe.rows(suspect), suspect.kind != "subject"
            features = self.probe.features(rows, {suspect.name, *suspect.columns, *self.hidden})
            found = likeness(features, suspect.values[rows], strata.take(rows), in_order)
            if in_order and suspect.name in self.probe.matrix.names:
                # A time that is a feature lets a model look the label up, even if no other column changes with time.
                found = max(found, label_runs(strata.take(rows)))
        return found if found >= LEAST_LIKENESS else 0

    def _drifts(self, time: Suspect) -> bool:
        rows = self.probe.sample
        return drifts(self.probe.features(rows, {time.name, *self.hidden}), time.values[rows], self.probe.labels[rows])

    def _is_subject(
        self, suspect: Suspect, alike: float, strata: Strata, found: list[Suspect], recordings: list[Suspect]
    ) -> bool:
        # Only an identifier displaces an id that it cuts across, and nothing displaces a subject that was measured.
        may_displace = suspect.leads and not any(each.kind == "subject" for each in found)
        if strata.groupings and not may_displace and not can_be_split(joined(strata.groupings[0], suspect.values), 3):
            return False
        if suspect.named:
            return not _holds_whole(strata, suspect.values)
        if alike < (LEAST_LIKENESS if suspect.columns else STRONG_LIKENESS):
            return False
        if FEW_SUBJECTS * _pairs(suspect.values) > len(suspect.values) ** 2:
            rows = self.probe.rows(suspect)
            features = self.probe.features(rows, {suspect.name, *self.hidden})
            if lost_by_neighbours(features, suspect.values[rows], strata.labels[rows]) < LEAST_LOSS_TO_FEW:
                return False
        # A slow sensor repeats its values too, but neighbours in time stay alike across them.
        grouped = replace(strata, groupings=(*strata.groupings, suspect.values))
        return suspect.name not in self.probe.matrix.names or all(
            self._likeness(order, grouped) < STRONG_LIKENESS for order in recordings
        )

    def _confirmed(self, suspect: Suspect, alike: float, strata: Strata) -> Suspect | None:
        guarded = honouring(strata, suspect)
        if suspect.kind == "time" and len(strata.labels) < FEWEST_ROWS_IN_TIME:
            return None
        if guarded.groupings and not can_be_split(guarded.groupings[0], fewest=3):
            return None
        rows = self.probe.rows(suspect) if alike else self.probe.sample
        strata, guarded = strata.take(rows), guarded.take(rows)
        own = {suspect.name, *suspect.columns}
        without, with_it = (self.probe.features(rows, each) for each in (self.hidden | own, self.hidden - own))
        # A category that predicts the label would always lose by being held out, so it counts only if it is named.
        plain_score = score(without if suspect.kind == "subject" and not suspect.named else with_it, strata)
        guarded_score = score(without, guarded)
        if not plain_score - guarded_score >= (LEAST_LOSS_TO_EVIDENCE if suspect.leads else LEAST_LOSS):
            return None
        if suspect.leads and suspect.columns and guarded.times is not None and self._predicts(suspect):
            # If a meaningless order does as badly, the loss is only that of a useful feature.
            meaningless = replace(guarded, times=np.random.default_rng(SEED).permutation(guarded.times))
            leads = bool(label_runs(guarded)) or score(without, meaningless) - guarded_score >= LEAST_LOSS
            return replace(suspect, leads=leads)
        return suspect

    def _predicts(self, time: Suspect) -> bool:
        """Whether the share of a class changes with it."""
        rows = self.probe.sample
        return drifts(np.empty((len(rows), 0)), time.values[rows], self.probe.labels[rows], sure=3.5)


def honouring(strata: Strata, suspect: Suspect) -> Strata:
    """The strata, changed so that splits follow the suspect's order or keep its groups whole."""
    if suspect.kind in ("time", "blocks"):
        return replace(strata, times=suspect.values, blocks=suspect.kind == "blocks")
    merged = joined(strata.groupings[0] if strata.groupings else suspect.values, suspect.values)
    if not strata.groupings or can_be_split(merged, fewest=3):
        return replace(strata, groupings=(merged, *strata.groupings[1:]))
    # An id that cuts across the subjects, such as a counter that restarts for each, gives way to them.
    groupings = (suspect.values,) if suspect.kind == "subject" else (*strata.groupings, suspect.values)
    return replace(strata, groupings=groupings)


def _holds_whole(strata: Strata, groups: np.ndarray) -> bool:
    return any(joined(each, groups).max() + 1 == len(np.unique(each)) for each in strata.groupings)


def _pairs(groups: np.ndarray) -> int:
    """How many ordered pairs of rows share a group."""
    sizes = np.bincount(groups)
    return int(sizes @ (sizes - 1))
