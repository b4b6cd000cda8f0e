"""Charts that set algorithms against each other: scores, scores against cost, and ranks over datasets."""

from suite.analysis.answers import Analysis
from suite.analysis.cases import BASELINE
from suite.analysis.ranking import Ranking
from suite.analysis.sweeps import pareto
from suite.report.charts import marks
from suite.report.charts.marks import Axis
from suite.report.charts.style import INK, key_of, run_key
from suite.report.document import Chart, Panel, Spec
from suite.report.findings import as_read, left_out
from suite.report.wording import label, listed, score, seconds, with_range


def _without_auc(rankings: list[Ranking]) -> str:
    names = dict.fromkeys(one.case.algorithm for ranking in rankings for one in ranking.label_only)
    return f" Not drawn where the score is AUC, which labels alone do not give: {listed(names)}." if names else ""


def intervals(analysis: Analysis) -> Chart:
    panels, key = [], run_key(analysis.part.run)
    for ranking in analysis.rankings:
        records = []
        for one in ranking.standings:
            name, (value, low, high) = one.case.algorithm, one.score
            # The baseline is so far behind that it would squeeze the rest together.
            if name != BASELINE or ranking.at_chance:
                tip = f"{name}: {label(ranking.metric)} {with_range(ranking.metric, one.score)}"
                records.append(marks.record(name, value, name, tip, low=low, high=high))
        if len(records) > 1:
            spec = marks.dots(
                marks.title_of(analysis.part, ranking.dataset), records, marks.axis_of(ranking.metric), key
            )
            panels.append(Panel(spec, ranking.dataset, file="ranking"))
    note = (
        "Each algorithm's own 95% interval. Two that overlap can still differ, since the leaderboard's test compares "
        "them on the same rows."
    )
    return Chart("Scores with intervals", note + _without_auc(analysis.rankings), panels)


def costs(analysis: Analysis) -> Chart:
    part, panels, key = analysis.part, [], key_of(analysis.part)
    for ranking in analysis.rankings:
        dataset, metric = ranking.dataset, ranking.metric
        cases = [one.case for one in ranking.standings if one.case.algorithm in key and one.case.seconds > 0]
        if len(cases) < 2:
            continue
        times, scores = [case.seconds for case in cases], [case[metric].value for case in cases]
        front = [(times[at], scores[at]) for at in pareto(times, [part.sign(metric) * value for value in scores])]
        records = []
        for case, time, value in zip(cases, times, scores, strict=True):
            tip = f"{case.algorithm}: {label(metric)} {score(value)} in {seconds(time)}"
            records.append(marks.flagged(marks.record(case.algorithm, time, value, tip), case.threaded))
        behind = [
            marks.guide([*front, (max(times), front[-1][1])], steps=True),
            *marks.bayes_level(part, dataset, metric),
        ]
        x, y = Axis("Fit + predict time", "log", unit="s"), marks.axis_of(metric)
        panels.append(Panel(marks.lines([dataset], records, x, y, key, behind, joined=False), dataset, file="cost"))
    note = "At the largest size and dimension. No algorithm is both faster and better than one on the grey line."
    return Chart("Score against cost", note + _without_auc(analysis.rankings), panels)


def critical_difference(analysis: Analysis) -> list[Chart]:
    overall = analysis.overall
    if not overall:
        return []
    ranks, key = overall.ranks.to_dict(), run_key(analysis.part.run)
    bottom = len(ranks) + 0.6 * len(overall.cliques)
    records = [
        {"name": name, "x": rank, "y": place, "tip": f"{name}: mean rank {rank:.2f}", "colour": key[str(name)].colour}
        for place, (name, rank) in enumerate(ranks.items())
    ]
    bars = [
        {"x": ranks[first] - 0.03, "end": ranks[last] + 0.03, "y": len(ranks) + 0.6 * place}
        for place, (first, last) in enumerate(overall.cliques)
    ]
    x = Axis("Mean rank (1 is best)", "count", limits=(1, len(ranks))).encoding("x", records)
    x["axis"]["grid"] = False
    place = {
        "x": x,
        "y": {"field": "y", "type": "quantitative", "axis": None, "scale": {"domain": [bottom, -0.7], "nice": False}},
    }
    dot = place | {"color": {"field": "colour", "scale": None}, "tooltip": {"field": "tip"}}
    layers: list[Spec] = [
        {"mark": {"type": "rule", "color": "#cccccc"}, "encoding": place | {"y2": {"datum": bottom}}},
        {"mark": {"type": "circle", "size": 70, "opacity": 1}, "encoding": dot},
        {
            "mark": {"type": "text", "align": "left", "dx": 8, "limit": 200},
            "encoding": place | {"text": {"field": "name"}},
        },
        {
            "data": marks.data(bars),
            "mark": {"type": "rule", "color": INK, "strokeWidth": 4},
            "encoding": place | {"x2": {"field": "end"}},
        },
    ]
    spec = marks.panel([], records, layers, 460, marks.ROW * (bottom + 0.7))
    note = (
        f"Over {len(overall.gains)} datasets{as_read(overall)}{left_out(overall)}. A bar joins algorithms of which no "
        "two are told apart by Wilcoxon's signed-rank test with Holm's correction, at the 5% level."
    )
    return [Chart("Critical-difference diagram", note, [Panel(spec, file="ranks")])]
