"""Learners, integration rules, plug-ins and their scikit-learn estimators."""
