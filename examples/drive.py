"""Spends 500M tokens on four workers. If it is killed, run it again and it goes on."""

import subprocess
import sys
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Lock

import elosim

LOG, AGENT = Path("run.csv"), Path(__file__).with_name("agent.py")
writing = Lock()


def log(row):
    with writing, LOG.open("a") as file:
        file.write(row + "\n")


def work(session, spent, until):
    # An agent that prints to a dead driver stops too, so nothing is spent off the log.
    command = [sys.executable, AGENT, session, str(spent), str(until)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
        for line in agent.stdout:
            spent, score = line.strip().split(",")
            log(f"{session},{spent},{score},")
    if agent.returncode:
        log(f"{session},{spent},,crashed")


if not LOG.exists():
    log("session,budget,score,status")
jobs = {}
with ThreadPoolExecutor(4) as pool:
    while True:
        running = {order.session: order.until for order in jobs.values()}
        with writing:
            plan = elosim.steer(LOG, budget="500M", workers=4, deadline="125M", running=running)
        if plan.done and not jobs:
            break
        spent = plan.sessions.set_index("session")["spent"]
        for order in plan.orders:
            jobs[pool.submit(work, order.session, spent.get(order.session, 0), order.until)] = order
        for job in wait(jobs, return_when=FIRST_COMPLETED).done:
            job.result()
            del jobs[job]
print(plan)
