"""A web application that opens both APIs before gunicorn forks its workers."""

import json
import os
from pathlib import Path

from lab.errors import ConflictError
from lab.models.encoder import DEFAULT_ENCODER
from tests.deployment.apis import open_both

APIS = open_both(Path(os.environ["STORES"]), DEFAULT_ENCODER)
for calls in APIS.values():
    calls.write("parent", "The parent wrote this.", "")
    calls.search("parent", "What was written?")


def application(request, respond):
    name, call, arguments = json.load(request["wsgi.input"])
    try:
        result = getattr(APIS[name], call)(*arguments)
    except ConflictError:
        result = None
    respond("200 OK", [("Content-Type", "application/json")])
    return [json.dumps({"worker": os.getpid(), "result": result}).encode()]
