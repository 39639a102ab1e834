"""Summaries, verdicts and checks: rows in, tables out."""
