"""A WSGI application that labels the text posted to it: `MODEL=messages.lcm python web_handler.py [PORT]`.

Any WSGI server runs it as `web_handler:application`. Threads share the model, and processes its weights.
"""

import json
import os
import sys
from wsgiref.simple_server import make_server

import linear_core as lc

LONGEST_TEXT = 1_000_000  # bytes

model = lc.load(os.environ["MODEL"], mmap=True)


def application(request, respond):
    def answer(status, **fields):
        respond(status, [("Content-Type", "application/json")])
        return [json.dumps(fields).encode()]

    try:
        size = int(request.get("CONTENT_LENGTH") or 0)
        if not 0 < size <= LONGEST_TEXT:
            raise ValueError(f"post a text of at most {LONGEST_TEXT:,} bytes")
        text = request["wsgi.input"].read(size).decode()
    except ValueError as error:
        return answer("400 Bad Request", error=str(error))
    [[(label, probability)]] = model.predict_top_k([text], 1)
    return answer("200 OK", label=label, probability=probability)


if __name__ == "__main__":
    with make_server("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8000, application) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
