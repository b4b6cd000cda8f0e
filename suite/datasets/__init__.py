"""What a dataset is and how it is split, with the generators and the papers' tables."""
