"""A model as a file for other programs: JSON that loads back, and C."""
