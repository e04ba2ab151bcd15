"""Ways to look at an agent: a window, videos and reports."""
