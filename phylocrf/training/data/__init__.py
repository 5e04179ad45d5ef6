"""The sequence to train on, and what is known of it."""
