"""A report's charts, as Vega-Lite definitions, and their drawing."""
