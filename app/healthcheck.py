"""The image's health check. It runs every half minute, so it loads none of the bot."""

import os
import sys
from http.client import HTTPConnection

if __name__ == "__main__":
    connection = HTTPConnection(
        "127.0.0.1", int(os.environ.get("PORT", "").strip("\"' \r") or 8000), timeout=5
    )
    connection.request("GET", "/healthz")
    sys.exit(connection.getresponse().status != 200)
