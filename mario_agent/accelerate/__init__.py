"""Faster ways to the same numbers. Tests hold each equal to the plain form, so a reader can skip this package."""
