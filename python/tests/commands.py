"""The command `samebits`, in a process of its own."""

import contextlib
import dataclasses
import http.client
import json
import re
import subprocess
import sys

import openai
from processes import PATIENCE

SAMEBITS = [sys.executable, "-m", "samebits"]


def samebits(*arguments, given=b""):
    """Its status, its output and its errors."""
    line = [*SAMEBITS, *map(str, arguments)]
    done = subprocess.run(line, input=given, capture_output=True, timeout=PATIENCE)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@dataclasses.dataclass
class Server:
    process: subprocess.Popen
    port: int

    def client(self, key="none"):
        return openai.OpenAI(
            base_url=f"http://127.0.0.1:{self.port}/v1", api_key=key, max_retries=0
        )

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def ask(self, body, path="/v1/completions", method="POST", headers=None):
        """The status and the JSON of a response. The body is JSON, unless it is a dict."""
        with contextlib.closing(self.connect()) as line:
            line.request(
                method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {}
            )
            response = line.getresponse()
            return response.status, json.load(response)


@contextlib.contextmanager
def serving(model, *options, command=SAMEBITS):
    """It must end cleanly, and log no fault."""
    line = [*command, "serve", str(model), "--port", "0", *options]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as own:
        try:
            found = re.search(r"127\.0\.0\.1:(\d+)/v1", own.stdout.readline())
            assert found, own.stderr.read()
            yield Server(own, int(found[1]))
        finally:
            own.terminate()
        output, errors = own.communicate(timeout=PATIENCE)
        assert not output and not re.search("Traceback|ERROR|WARNING", errors), errors
