"""The learners of Hong et al. as published.

`em` is the unsupervised algorithm: `start`, then `encode` and `relearn` in turn, judged by `bic`.
`aligned` learns one template from aligned images.
"""
