"""Measures a model's answers on labelled cases, beside a keyword baseline."""
