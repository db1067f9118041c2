"""Networks, the training loop and the experiments. Most of its modules need the `torch` extra."""
