"""Figures, the HTML report and the terminal summary, drawn from finished tables."""
