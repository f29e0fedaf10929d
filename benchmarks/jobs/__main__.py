"""Times each job that a line of the standard input names."""

import json
import sys

import numpy as np

from jobs import files, maps, parts, whole

JOBS = vars(files) | vars(maps) | vars(parts) | vars(whole)

for line in sys.stdin:
    name, arguments = json.loads(line)
    arrays = dict(np.load(arguments.pop("scan"))) if "scan" in arguments else {}
    print(whole.best_seconds(JOBS[name](**arrays, **arguments)), flush=True)
