"""A stand-in for an agent: `python agent.py SESSION SPENT UNTIL` prints rows of budget,score.

A real one would load the session's saved state. This one replays its past from the name.
"""

import random
import sys
import time

session, spent, until = sys.argv[1], float(sys.argv[2]), float(sys.argv[3])
luck = random.Random(session)
limit, tokens = luck.uniform(60, 100), 0
while tokens < until:
    tokens += luck.randint(200_000, 1_000_000)  # so it overshoots a little, as agents do
    score = limit * tokens / (tokens + 4e6) - luck.expovariate(0.3)
    if session == "s2" and tokens > 15e6:
        sys.exit("s2 crashes, to show what the driver does about it")
    if tokens > spent:
        time.sleep(0.01)
        print(f"{tokens},{score:.2f}", flush=True)
