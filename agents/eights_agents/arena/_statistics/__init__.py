"""The design of a run, its sums, and the figures that follow from them. It plays nothing and opens no file."""
