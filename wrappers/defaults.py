"""Defaults and limits that `make_vec` and training share. This imports nothing heavy, so that --help is quick."""

STAGE = "1-1"
ACTIONS = "run"
PATIENCE = 50  # steps without progress before an episode is stuck
END_REWARD = 1.0
ROUTE_STARTS, RETRY_STARTS, PRACTICE_STEPS = 0.4, 0.5, 64

MOST_GAMES = 65_536
MOST_FRAME_SKIP = 1_000
MOST_IDLE_FRAMES = 10_000
