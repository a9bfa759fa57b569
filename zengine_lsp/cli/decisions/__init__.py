"""`zengine decisions`: ask, measure, download and report on the decision model."""
