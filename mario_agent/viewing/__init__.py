"""Ways to look at an agent: a window, videos and reports."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
