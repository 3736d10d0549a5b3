"""The way from the training score to the score on unseen rows, in steps that add up."""
