"""Charts laid out by hand on a sheet, which becomes SVG, PDF or a Matplotlib figure.

Matplotlib's axes, ticks and layout engines would take longer than most studies' fitting. A sheet
costs so little that the page gets each figure twice, once for a desk and once for a phone.
"""
