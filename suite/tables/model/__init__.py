"""The fitted transformer from a raw table to features, and the Pipeline and file that it is saved in.

A saved model carries the source of `cells`, `table_format`, `steps` and `bundle`, and loads on Python 3.11 without
clfbench. So they keep to that syntax, and import our code only as `from suite.x import name`, at the top level.
"""
