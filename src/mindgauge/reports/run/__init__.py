"""One run's result, in the terminal and as a page."""
