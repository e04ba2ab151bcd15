"""The same as `mario-agent play`. See `python play.py --help`."""

import sys

from mario_agent.cli import main

if __name__ == "__main__":
    sys.exit(main(["play", *sys.argv[1:]]))
