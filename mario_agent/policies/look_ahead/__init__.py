"""Look-ahead: before it acts, the agent tries its moves on copies of the game. It is never the standard test.

planner.py decides, plans.py proposes what to try, futures.py plays it out, and detours.py searches when that fails.
"""

from mario_agent.policies.look_ahead.policy import LookAhead

__all__ = ["LookAhead"]
