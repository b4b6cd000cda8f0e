"""The object that `suite.benchmark` and `suite.load` return."""

import json
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

lazy import pandas as pd
lazy from sklearn.pipeline import Pipeline
lazy from tabulate import tabulate

from suite.results.folder import load as load_run
from suite.results.schema import CALL_TIMES, Run
from suite.worker.errors import InputError
lazy from suite.analysis import forecast
lazy from suite.analysis.answers import Analysis, analyse
lazy from suite.analysis.cases import HEADLINE
lazy from suite.report import write_report
lazy from suite.report.charts.converting import as_svg
lazy from suite.report.charts.drawing import as_json
lazy from suite.report.document import Spec
lazy from suite.report.findings import findings
lazy from suite.report.rendering import render
lazy from suite.report.sections import main_chart, main_tables
lazy from suite.report.text import printable
lazy from suite.results.rescoring import ranked_by
lazy from suite.tables.model.model_file import require_replaceable, save_model


@dataclass(frozen=True, repr=False)
class Results(Run):
    """A finished run. In a notebook it displays its findings, its leaderboard and its main chart.

    Attributes
    ----------
    rows : DataFrame
        One row for each case and split, as in results.csv.
    facts : RunFacts
        What was run and where, as in run.json.
    arrays : mapping
        Each row's labels, predictions and probabilities, by the row's `key`.
    second : Results or None
        Where a table can be read in two ways, the run of its other reading. `rows` holds the leading one alone.
    """

    _refit: Callable[[Run, str | None], Pipeline] | None = field(default=None, compare=False)

    @cached_property
    def _analyses(self) -> list[Analysis]:
        return analyse(self)

    def findings(self) -> list[str]:
        """What the run found, in the sentences that open its report."""
        return findings(self, self._analyses)

    def leaderboard(self) -> pd.DataFrame:
        """A row for each dataset and algorithm at the largest size and dimension, the best first.

        `score` is the mean of the dataset's `metric`, with a 95% interval from `low` to `high`. `verdict` is "best"
        ("highest" where nothing beats the baseline), "cannot tell" or "worse", or says why there is none.
        `threaded` is true where the algorithm used threads or processes of its own, which affects its times.
        `condition` says when the row holds, for a table that can be read in two ways.
        """
        return self._analyses[0].leaderboard.copy()

    def readings(self) -> pd.DataFrame:
        """Both leaderboards of each table that can be read in two ways: readings.csv, with `condition` and `metric`."""
        return self._analyses[0].readings.copy()

    def scores(self) -> pd.DataFrame:
        """A row for each dataset, algorithm, dimension and size: the numbers behind the charts.

        Scores are means with 95% intervals, and times are medians with their range, in `NAME_low` and `NAME_high`.
        """
        main = self._analyses[0]
        return main.part.table(main.part.cases, [*main.metrics.values(), *HEADLINE, *CALL_TIMES])

    def forecast(self) -> pd.DataFrame:
        """Scores and times at twice and ten times the rows, as in forecast.csv. It takes three sizes in `samples`."""
        return self._analyses[0].forecasts[forecast.COLUMNS]

    def thresholds(self) -> pd.DataFrame:
        """For two classes: each algorithm's precision, recall, F1 and share flagged, at each threshold."""
        return self._analyses[0].threshold_curves.reset_index(drop=True)

    def chart(self) -> Spec | None:
        """The main chart with its data, as a Vega-Lite definition. None if there is nothing to compare."""
        return json.loads(as_json(main_chart(self._analyses[0])))

    def ranked_by(self, metric: str | Callable) -> Results:
        """These results under another metric, from the stored predictions. Nothing is fitted.

        Parameters
        ----------
        metric : str, scorer or function
            A metric's name, a scikit-learn scorer or its name, or a function of (y_true, y_pred).
        """
        return as_results(ranked_by(self, metric), self._refit)

    def report(self, out: str | Path) -> Path:
        """Writes the page, the figures and the tables, and returns the page's path.

        Parameters
        ----------
        out : path
            The folder to write to.
        """
        return write_report(self, Path(out), self._analyses)

    def model(self, algorithm: str | None = None, *, save: str | Path | None = None) -> Pipeline:
        """An algorithm refitted on all rows, as one Pipeline from the raw table to its labels.

        Parameters
        ----------
        algorithm : str, optional
            By default, the best.
        save : path, optional
            Also writes it there, as a file that `joblib.load` opens without clfbench.
        """
        if self._refit is None:
            raise InputError("Stored results hold no data to fit on. Call suite.benchmark, which reuses rows in `out`.")
        if algorithm in self._analyses[0].part.prefitted:
            raise InputError(f"{algorithm} was fitted beforehand, and so is never refitted.")
        if save is not None:
            require_replaceable(Path(save))
        pipeline = self._refit(self, algorithm)
        if save is not None:
            save_model(pipeline, save)
        return pipeline

    def __repr__(self) -> str:
        tables = main_tables(self._analyses[0])
        texts = [f"{one.title}\n{tabulate(one.rows, one.header, disable_numparse=True)}" for one in tables]
        return printable("\n\n".join([*texts, "\n".join(self.findings())]))

    def _repr_html_(self) -> str:
        """With no script, so that it shows wherever a notebook is viewed."""
        spec, tables = main_chart(self._analyses[0]), main_tables(self._analyses[0])
        picture = b64encode(as_svg(as_json(spec)).encode()).decode() if spec else ""
        return render("notebook.html", findings=self.findings(), tables=tables, picture=picture).decode()


def as_results(run: Run, refit: Callable[[Run, str | None], Pipeline] | None = None) -> Results:
    return Results(run.rows, run.facts, run.arrays, second=run.second and as_results(run.second), _refit=refit)


def load(folder: str | Path) -> Results:
    """A stored run, finished or not. Nothing in it is unpickled or run.

    Parameters
    ----------
    folder : path
        A run's folder, which holds results.csv and run.json.
    """
    return as_results(load_run(folder))
