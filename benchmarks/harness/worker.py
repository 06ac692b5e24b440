"""Runs one job in this process: python -m harness.worker MODULE.FUNCTION ARGUMENTS_JSON RESULT_FILE."""

import importlib
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    job, arguments, result_file = sys.argv[1:]
    module, function = job.split(".")
    result = getattr(importlib.import_module(f"harness.jobs.{module}"), function)(**json.loads(arguments))
    if result is not None:  # Of several MPI ranks, only the first reports.
        Path(result_file).write_text(json.dumps(result, allow_nan=False))
