"""The score of format 1 models, frozen so that their files find what they always did."""
