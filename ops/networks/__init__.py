"""Analysing a traced model. Start at `analysis.py`, which the API and the app both use.

`sources` traces a model. `headlines` words the outcome, `root_cause` explains a failure, `fixing`
edits the model until it runs, `sizes` finds the input sizes that work, and `receptive_fields` and
`flags` describe each step. The other modules are their helpers.
"""
