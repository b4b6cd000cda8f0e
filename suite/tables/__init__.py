"""A user's table as a dataset: reading it, finding its leaks and splitting it. Also the model that is saved for it."""
