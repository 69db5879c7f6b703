"""The learners of Hong et al. as published: EM, BIC, aligned images and least squares."""
