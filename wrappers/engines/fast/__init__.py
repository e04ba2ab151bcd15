"""A small NES in Numba that keeps nes-py's timing to the cycle. docs/engine.md describes it."""
