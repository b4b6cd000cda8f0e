"""DataFrames as sentences, tables, charts and pages."""

lazy from suite.report.writing import write_report

__all__ = ["write_report"]
