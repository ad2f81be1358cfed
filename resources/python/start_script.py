"""Starts a script on this machine as the agent does on a host. It reads the order, and prints the answer, as JSON."""

import json
import os
import sys

from layerscope.host.link import Call, Refusal
from layerscope.host.scripts import start_script

if __name__ == "__main__":
    try:
        print(json.dumps(start_script(Call(0), json.load(sys.stdin.buffer), os.path.dirname(__file__))))
    except Refusal as refusal:
        sys.exit(f"This machine {refusal}")
