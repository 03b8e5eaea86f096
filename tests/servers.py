"""`opbook serve`, in a thread of this process or as the command."""

import contextlib
import json
import re
import signal
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection

import openai

from opgrader.student.serve import start
from opgrader.student.serve.app import Api
from opgrader.student.serve.guard import Guard

PATIENCE = 120


class Running:
    def __init__(self, port, key=None):
        self.port, self.address = port, f"http://127.0.0.1:{port}"
        self.client = openai.OpenAI(base_url=f"{self.address}/v1", api_key=key or "any", max_retries=0)

    def send(self, body=None, path="/v1/completions", **headers):
        """The connection, with nothing read from it yet."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"Content-Type": "application/json"} | {k.replace("_", "-").title(): v for k, v in headers.items()}
        connection.request("GET" if body is None else "POST", path, data, headers)
        return connection

    def ask(self, *arguments, **options):
        return answer_on(self.send(*arguments, **options))

    def status(self):
        return self.ask(path="/status")[1]

    def wait_until(self, test):
        deadline = time.monotonic() + PATIENCE
        while not test(status := self.status()):
            assert time.monotonic() < deadline, status
            time.sleep(0.01)
        return status

    def chat(self, text, **options):
        messages = [{"role": "user", "content": text}]
        return self.client.chat.completions.create(**{"model": "any", "messages": messages, "temperature": 0} | options)

    def complete(self, prompt, **options):
        return self.client.completions.create(**{"model": "any", "prompt": prompt, "temperature": 0} | options)


def answer_on(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        return response.status, json.load(response)


@contextlib.contextmanager
def in_a_thread(folder, key=None, *, around=None, context=64, cache_tokens=512, budget=16, max_requests=64):
    """`around(forward, chunks)` takes the place of each call of the model."""
    sizes = start.Sizes(context, cache_tokens, budget, max_requests)
    served, batcher = start.load(start.Options(str(folder), None, None, None, sizes))
    if around:
        model = batcher._model._model
        model.forward = lambda chunks, forward=model.forward: around(forward, chunks)
    with start.bound("127.0.0.1", 0) as listener:
        listener.listen()
        server = start.Server(Api(served, batcher, Guard("127.0.0.1", key)), batcher)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield Running(listener.getsockname()[1], key)
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def as_a_command(*arguments):
    """It must leave quietly at Ctrl-C."""
    command = [sys.executable, "-m", "opgrader", "serve", "--port", "0", *map(str, arguments)]
    # A shell's background jobs inherit an ignored Ctrl-C.
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as p:
        try:
            found = re.search(r"http://127.0.0.1:(\d+)/", p.stdout.readline())
            assert found, p.stderr.read()
            running = Running(int(found[1]))
            running.pid = p.pid
            yield running
            p.send_signal(signal.SIGINT)
            running.errors = p.communicate(timeout=PATIENCE)[1]
            assert p.returncode == 0 and "Traceback" not in running.errors, running.errors
        finally:
            p.kill()
