"""Plays an exported agent on the stock game. It needs onnxruntime and gym-super-mario-bros, and not mario-agent.

mario-agent export pretrained --out agent.onnx
python examples/onnx_player.py agent.onnx --stage 1-1 --watch
"""

import argparse
import time
from collections import deque

import gym_super_mario_bros
import numpy as np
import onnxruntime


def play(path: str, stage: str, watch: bool) -> dict:
    """One episode. Returns its last `info`."""
    model = onnxruntime.InferenceSession(path)
    frame_skip = int(model.get_modelmeta().custom_metadata_map["frame_skip"])
    env = gym_super_mario_bros.make(f"SuperMarioBros-{stage}-v0", render_mode="human" if watch else None)
    screen, info = env.reset()

    # The emulator writes over its screen and its RAM, so keep copies. At first, all four are the same.
    screens = deque([screen.copy()] * 4, maxlen=4)
    rams = deque([env.unwrapped.ram.copy()] * 4, maxlen=4)
    previous_action, done = np.zeros(1, np.int64), False
    while not done:
        inputs = {"screens": np.stack(screens), "ram": np.stack(rams), "previous_action": previous_action}
        scores, buttons = model.run(["scores", "buttons"], inputs)
        previous_action = scores.argmax(axis=1)
        for _ in range(frame_skip):
            screen, _, terminated, truncated, info = env.step(buttons.item())
            if watch:
                env.render()
                time.sleep(1 / 60)
            if done := terminated or truncated:
                break
        screens.append(screen.copy())
        rams.append(env.unwrapped.ram.copy())
    env.close()
    return info


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the .onnx file")
    parser.add_argument("--stage", default="1-1")
    parser.add_argument("--watch", action="store_true", help="show the game in a window")
    flags = parser.parse_args()
    last = play(flags.model, flags.stage, flags.watch)
    print(f"{flags.stage}: {'flag' if last['flag_get'] else 'lost'} at x = {last['x_pos']}")
