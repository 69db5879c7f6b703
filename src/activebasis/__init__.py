"""Learn the shapes that recur in images, then find, count and outline them."""
