"""The sweep of every operation, and of random chains."""
