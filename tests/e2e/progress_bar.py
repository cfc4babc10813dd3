"""Prints what tqdm prints in an hour of training at 10 steps a second, without taking the hour."""
import math
import random
import sys

import tqdm.std

STEPS = 36_000


def main():
    luck, now = random.Random(1), 1.7e9
    tqdm.std.time = lambda: now
    sys.stderr.reconfigure(encoding="utf-8")
    with tqdm.std.tqdm(desc="Epoch 1", total=STEPS, mininterval=0, miniters=1) as bar:
        for step in range(STEPS):
            now += 0.1 * luck.lognormvariate(0, 0.1)
            loss = (0.4 + 2 * math.exp(-step / 8000)) * luck.lognormvariate(0, 0.15)
            bar.set_postfix(loss=loss, refresh=False)
            bar.update()


if __name__ == "__main__":
    main()
