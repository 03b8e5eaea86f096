"""`opbook serve` under load, through HTTP: the rate, and how long a client waits."""

import argparse
import itertools
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import numpy as np

REPLY = 64


def ask(port: int, number: int) -> list[float]:
    """When the request was sent, and then when each piece came. No two prompts share a block."""
    start = f"{number}. Here is a long list of numbers:"
    prompt = start + "".join(f" {n}," for n in range(1, 8))
    body = {"prompt": prompt, "max_tokens": REPLY, "temperature": 0, "stream": True}
    connection, times = HTTPConnection("127.0.0.1", port), [time.perf_counter()]
    connection.request("POST", "/v1/completions", json.dumps(body), {"Content-Type": "application/json"})
    times += (time.perf_counter() for line in connection.getresponse() if line.startswith(b"data: {"))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to opbook serve.")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8, 32])
    parser.add_argument("--rounds", type=int, default=5)
    options, rest = parser.parse_known_args()
    command = [sys.executable, "-m", "opgrader", "serve", "--port", "0", *rest]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            print(line := server.stdout.readline(), end="")
            measure(int(re.findall(r":(\d+)/", line)[0]), options.clients, options.rounds)
        finally:
            server.terminate()


def measure(port: int, counts: list[int], rounds: int) -> None:
    numbers = itertools.count(1000)
    runs: dict[int, list[list[list[float]]]] = {count: [] for count in counts}
    ask(port, next(numbers))
    for _, count in itertools.product(range(rounds), counts):
        with ThreadPoolExecutor(count) as pool:
            runs[count].append(list(pool.map(ask, [port] * count, itertools.islice(numbers, count))))
    print("| Clients | Tokens a second | Over the first row | First token, ms | Between tokens, ms |")
    rates = []
    for count, each in runs.items():
        rates.append(np.median([sum(len(t) - 1 for t in run) / np.ptp(np.concatenate(run)) for run in each]))
        first = [times[1] - times[0] for run in each for times in run]
        between = np.concatenate([np.diff(times[1:]) for run in each for times in run])
        waits = ("{:.0f} ({:.0f})".format(*1000 * np.percentile(seconds, [50, 99])) for seconds in (first, between))
        print(f"| {count} | {rates[-1]:.0f} | {rates[-1] / rates[0]:.2f} | {' | '.join(waits)} |")
    print("Each wait is the median, and in brackets the 99th percentile.")


if __name__ == "__main__":
    main()
