"""Learning with no example: seeds, and the choice among the templates grown from them."""
