"""The data and the fitting behind `fit_prior.py`."""
