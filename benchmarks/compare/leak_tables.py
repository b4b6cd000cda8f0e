"""Seeded kinds of table whose honest score is known.

An ordinary kind gives (table, labels), and its honest score is that of shuffled rows. A leaking kind gives a third
value: where nothing can be learnt, how many labels were drawn independently; or else the keys that split it right.
"""

from itertools import product

import numpy as np
import pandas as pd


def _frame(values):
    return pd.DataFrame(values).add_prefix("x")


def _learnable(rng, rows=None):
    """Correlated measurements, and a label that follows from them with noise."""
    rows, columns = rows or int(rng.choice([80, 150, 400, 1000, 3000])), int(rng.integers(2, 16))
    factors = rng.normal(size=(rows, 3))
    values = factors @ rng.normal(size=(3, columns)) + rng.normal(size=(rows, columns)) * rng.uniform(0.3, 2)
    signal = factors[:, 0] + factors[:, 1] * factors[:, 2] + rng.normal(size=rows) * rng.uniform(0.1, 2)
    shares = [[0.5], [0.85], [0.3, 0.7]][rng.integers(3)]
    return _frame(values.round(rng.integers(1, 4))), np.digitize(signal, np.quantile(signal, shares))


def _in_order(table, labels, order):
    return table.iloc[order].reset_index(drop=True), labels[order]


def sorted_by_class(rng):
    table, labels = _learnable(rng)
    return _in_order(table, labels, np.argsort(labels, kind="stable"))


def sorted_by_a_feature(rng):
    table, labels = _learnable(rng)
    return _in_order(table, labels, np.argsort(table["x0"].to_numpy()))


def whole_numbers(rng):
    table, labels = _learnable(rng)
    return (table * rng.choice([1, 5, 100, 5000], table.shape[1])).round(), labels


def few_values(rng):
    table, labels = _learnable(rng)
    return (table / table.std()).round().clip(-1, 1), labels


def telling_category(rng):
    table, labels = _learnable(rng)
    towns = rng.integers(rng.integers(8, 60), size=len(table))
    labels = np.where(rng.random(len(table)) < 0.7, towns % 2, labels)
    return table.assign(town=[f"town {each}" for each in towns], x0=table["x0"] + labels), labels


def telling_date(rng):
    table, labels = _learnable(rng)
    days = (table["x0"].rank(pct=True) * 900 + labels * 200 + rng.integers(200, size=len(table))).round()
    return table.assign(joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")), labels


def keyed(rng):
    table, labels = _learnable(rng)
    return table.assign(key=[f"B{rng.integers(30)}-{row:05}" for row in range(len(table))]), labels


def clusters(rng):
    centres = rng.normal(size=(rng.integers(4, 30), rng.integers(2, 8))) * 3
    cluster = rng.integers(len(centres), size=rng.choice([200, 1000]))
    return _frame(centres[cluster] + rng.normal(size=(len(cluster), centres.shape[1]))), cluster % 2


def enumerated(rng):
    values = np.array(list(product(*(rng.permutation(rng.integers(3, 6)) for _ in range(rng.integers(4, 6))))))
    return _frame(values), (values[:, 0] * values[:, 1] > values[:, 2] + values[:, 3]).astype(int)


def sorted_by_income(rng):
    table, _ = _learnable(rng, 400)
    income = np.sort(rng.integers(20_000, 120_000, len(table)))
    return table.assign(income=income), (income + rng.normal(size=len(table)) * rng.uniform(8e3, 3e4) > 7e4).astype(int)


def product_types(rng):
    count = int(rng.integers(4, 20))
    kind, centres = rng.integers(count, size=900), rng.normal(size=(count, 4))
    values = centres[kind] + 0.5 * rng.normal(size=(900, 4))
    labels = (values[:, 0] + 1.5 * rng.normal(size=count)[kind] + rng.normal(size=900) > 0).astype(int)
    return _frame(values.round(2)).assign(kind=[f"type {each}" for each in kind]), labels


def sorted_export(rng):
    codes = rng.integers(4, size=(1200, 3))
    labels = (rng.random(1200) < rng.choice([0.1, 0.9], (4, 4))[codes[:, 0], codes[:, 1]]).astype(int)
    table = _frame(codes).map("v{}".format).mask(rng.random(codes.shape) < 0.03)
    return _in_order(table.assign(spend=rng.gamma(9, 5, 1200).round(2)), labels, np.lexsort(codes.T[::-1]))


def number_with_few_values(rng):
    level = rng.integers(16, size=800)
    table = _frame((rng.normal(size=(16, 3))[level] + 0.4 * rng.normal(size=(800, 3))).round(2))
    return table.assign(delay=3 * level), (rng.random(800) < rng.choice([0.15, 0.85], 16)[level]).astype(int)


def idle_year(rng):
    table, labels = _learnable(rng)
    return table.assign(year=np.sort(rng.integers(2015, 2023, len(table)))), labels


def deciding_measurement(rng):
    table, _ = _learnable(rng)
    return table, (table["x0"] > table["x0"].median()).to_numpy(int)


def idle_sites(rng):
    table, labels = _learnable(rng)
    return table.assign(site=[f"S{each}" for each in rng.integers(8, size=len(table))]), labels


ORDINARY = {
    "plain": _learnable,
    "sorted by class": sorted_by_class,
    "sorted by a feature": sorted_by_a_feature,
    "whole numbers": whole_numbers,
    "few values": few_values,
    "a category that predicts the label": telling_category,
    "a date that predicts the label": telling_date,
    "a key with a meaningless part": keyed,
    "clusters": clusters,
    "every combination, in order": enumerated,
    "sorted by income": sorted_by_income,
    "product types": product_types,
    "an export sorted by categories with blanks": sorted_export,
    "a telling number with few values": number_with_few_values,
    "a year that changes nothing": idle_year,
    "a measurement that decides the label": deciding_measurement,
    "sites that are all alike": idle_sites,
}


def _shuffled(rng, table, labels):
    return _in_order(table, labels, rng.permutation(len(table)))


def _subjects(rng, count=None, rows=(4, 16), columns=None):
    """Each subject has a random label and a voice of its own."""
    count = count or int(rng.choice([20, 40, 150]))
    subject = np.repeat(np.arange(count), rng.integers(*rows, size=count))
    voices = rng.normal(size=(count, columns or rng.integers(4, 12)))
    values = voices[subject] + rng.normal(size=voices[subject].shape) * rng.uniform(0.15, 0.6)
    return _frame(values.round(2)), rng.permutation(np.arange(count) % 2)[subject], subject


def subject_column(rng):
    table, labels, subject = _subjects(rng)
    return *_shuffled(rng, table.assign(who=subject * 7 + 100), labels), subject.max() + 1


def subject_in_a_key(rng):
    table, labels, subject = _subjects(rng)
    clips = [f"p{each}t{row}.wav" for row, each in enumerate(subject)]
    return *_shuffled(rng, table.assign(clip=clips), labels), subject.max() + 1


def subject_in_the_index(rng):
    table, labels, subject = _subjects(rng)
    order = rng.permutation(len(table))
    return table.set_axis(subject).iloc[order], labels[order], subject.max() + 1


def few_subjects(rng):
    table, labels, subject = _subjects(rng, int(rng.integers(4, 8)), rows=(60, 90))
    name = rng.choice(["patient", "who"])
    return *_shuffled(rng, table.assign(**{name: [f"P{each}" for each in subject]}), labels), {"group": str(name)}


def subject_amid_a_wide_table(rng):
    table, labels, subject = _subjects(rng, columns=120)
    table = (table * 20).round()
    table.insert(int(rng.integers(30, 90)), "m", subject * 3 + 11)
    return *_shuffled(rng, table, labels), subject.max() + 1


def visits_of_subjects(rng):
    table, labels, subject = _subjects(rng, 30, rows=(20, 30))
    visit = subject * 4 + rng.integers(4, size=len(table))
    table = (table + 0.4 * rng.normal(size=(120, table.shape[1]))[visit]).round(2)
    return *_shuffled(
        rng, table.assign(visit=[f"v{each}" for each in rng.permutation(120)[visit]], who=subject), labels
    ), 30


def _own_ways(rng):
    """Each of a dozen users shows the two classes in a way of their own."""
    user = np.repeat(np.arange(12), rng.integers(50, 80, 12))
    labels = rng.integers(2, size=len(user))
    values = rng.normal(size=(12, 2, 5))[user, labels] + 0.4 * rng.normal(size=(len(user), 5))
    return _frame(values.round(3)).assign(user=user), labels


def restarting_id(rng):
    table, labels = _own_ways(rng)
    return table.assign(window_id=table.groupby("user").cumcount()), labels, {"group": "user"}


def subjects_and_a_sorted_income(rng):
    table, labels, subject = _subjects(rng, 60)
    income = rng.integers(20_000, 90_000, len(table)) + 15_000 * labels
    table, labels = _in_order(table.assign(speaker=subject, income=income), labels, np.argsort(income))
    return table, labels, {"group": "speaker", "split": "random"}


def half_filled_id(rng):
    table, labels, subject = _subjects(rng)
    guests = _frame(rng.normal(size=(len(table) + 20, table.shape[1])).round(2)).assign(customer_id=0)
    table = pd.concat([table.assign(customer_id=subject + 1), guests])
    return *_shuffled(rng, table, np.append(labels, rng.integers(2, size=len(guests)))), 4 * (subject.max() + 1)


def unnamed_subjects_sorted_by_class(rng):
    table, labels, subject = _subjects(rng)
    return *_in_order(table, labels, np.argsort(labels, kind="stable")), subject.max() + 1


def recording(rng):
    rows, run = int(rng.choice([400, 1500, 6000])), int(rng.integers(10, 40))
    drift = rng.normal(size=(rows, rng.integers(3, 10))).cumsum(axis=0)
    labels = np.repeat(rng.integers(2, size=rows // run + 1), run)[:rows]
    return _frame((drift + rng.normal(size=drift.shape) * 0.5).round(2)), labels, rows // run


def dated_recording(rng):
    table, labels, runs = recording(rng)
    return *_shuffled(rng, table.assign(when=pd.date_range("2021-01-01", periods=len(table), freq="6h")), labels), runs


def dated_runs_of_labels(rng):
    table, labels, runs = dated_recording(rng)
    return _frame(rng.normal(size=(len(table), 3))).assign(when=table["when"]), labels, runs


def _drifting(rng, periods):
    """The rule turns a little further in each period."""
    values, period = rng.normal(size=(2400, 5)), np.sort(rng.integers(periods, size=2400))
    angle = period / periods * rng.uniform(2.5, 5)
    signal = values[:, 0] * np.cos(angle) + values[:, 1] * np.sin(angle) + 0.3 * rng.normal(size=2400)
    return _frame(values.round(3)), (signal > 0).astype(int), period


def drift_along_a_year(rng):
    table, labels, period = _drifting(rng, int(rng.integers(3, 9)))
    return *_shuffled(rng, table.assign(Year=2010 + period), labels), {"order": "Year"}


def drift_along_a_date(rng):
    table, labels, period = _drifting(rng, 900)
    return *_shuffled(rng, table.assign(sold=pd.to_datetime(18_000 + period, unit="D")), labels), {"order": "sold"}


def _noise(rng):
    rows = int(rng.choice([150, 600, 3000]))
    return _frame(rng.normal(size=(rows, rng.integers(4, 20))).round(4)), rng.integers(2, size=rows)


def copies_but_for_a_column(rng):
    table, labels = _noise(rng)
    twice = pd.concat([table, table]).assign(loaded=rng.normal(size=2 * len(table)))
    return *_shuffled(rng, twice, np.tile(labels, 2)), len(table)


def rounded_copies(rng):
    table, labels = _noise(rng)
    return *_shuffled(rng, pd.concat([table, table.round(rng.integers(1, 3))]), np.tile(labels, 2)), len(table)


def oversampled(rng):
    values, labels = rng.integers(3, size=(2100, rng.integers(5, 8))), (np.arange(2100) < 100).astype(int)
    rows = np.append(np.arange(2100), rng.integers(100, size=1900))
    return *_shuffled(rng, _frame(values[rows]), labels[rows]), 200


def oversampled_with_noise(rng):
    table, _ = _noise(rng)
    rows = np.append(np.arange(len(table)), rng.integers(len(table) // 5, size=len(table) * 3 // 5))
    jitter = rng.normal(size=(len(rows), table.shape[1])) * 0.02
    return *_shuffled(rng, table.iloc[rows] + jitter, (rows < len(table) // 5).astype(int)), 2 * len(table) // 5


def interpolated(rng):
    """As SMOTE does: each new row lies between a rare one and one of its five nearest."""
    values = _noise(rng)[0].to_numpy()
    rare = values[: max(len(values) // int(rng.choice([4, 10])), 25)]
    nearest = ((rare[:, None] - rare) ** 2).sum(axis=2).argsort(axis=1)[:, 1:6]
    start = rng.integers(len(rare), size=len(values) - 2 * len(rare))
    ends = rare[nearest[start, rng.integers(5, size=len(start))]]
    made = rare[start] + rng.random((len(start), 1)) * (ends - rare[start])
    labels = np.append(np.arange(len(values)) < len(rare), np.ones(len(made))).astype(int)
    return *_shuffled(rng, _frame(np.vstack([values, made]).round(rng.integers(3, 7))), labels), 2 * len(rare)


def tickets(rng):
    table, labels = _noise(rng)
    return table.assign(stub=rng.integers(1, 300, len(table)).cumsum()), np.sort(labels), len(table)


def serial_in_each_class(rng):
    table, _ = _noise(rng)
    labels = np.sort(rng.choice(3, len(table), p=[0.6, 0.3, 0.1]))
    return *_shuffled(rng, table.assign(n=table.groupby(labels).cumcount()), labels), len(table) // 3


def outcome_column(rng):
    table, labels = _noise(rng)
    return table.assign(refund=np.where(labels, rng.gamma(3, 20, len(table)).round(2), 0)), labels, len(table)


LEAKING = {
    "a subject column": subject_column,
    "a subject inside a key": subject_in_a_key,
    "a subject in the index": subject_in_the_index,
    "four to seven subjects": few_subjects,
    "a subject amid a wide table": subject_amid_a_wide_table,
    "visits within subjects": visits_of_subjects,
    "an id that restarts for each subject": restarting_id,
    "subjects, sorted by income": subjects_and_a_sorted_income,
    "an id half filled by one value": half_filled_id,
    "unnamed subjects, sorted by class": unnamed_subjects_sorted_by_class,
    "a recording": recording,
    "a dated recording, shuffled": dated_recording,
    "dated runs of labels, shuffled": dated_runs_of_labels,
    "drift along a year": drift_along_a_year,
    "drift along a date": drift_along_a_date,
    "copies but for a column": copies_but_for_a_column,
    "rounded copies": rounded_copies,
    "an oversampled class": oversampled,
    "an oversampled class, with noise": oversampled_with_noise,
    "a class enlarged by interpolation": interpolated,
    "a column filled in after the outcome": outcome_column,
    "ticket numbers": tickets,
    "a serial number in each class": serial_in_each_class,
}
