"""The same as `mario-agent train`. See `python train.py --help`."""

import sys

from mario_agent.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
