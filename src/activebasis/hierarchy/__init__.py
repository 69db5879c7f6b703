"""Parts of parts: composed bottom-up, and completed top-down (Kortylewski et al.).

Learning starts in `learn`. `bottom_up` is Algorithm 3, `compose` Algorithm 1, and `top_down` §3.5.
Searching starts in `find`.
"""
