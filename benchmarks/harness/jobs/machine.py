"""What the hardware can do."""

import json
import subprocess
from pathlib import Path

from harness.measure import Result


def peak(threads: int) -> Result:
    """Operations and bytes a second, from peak.c compiled for this very CPU."""
    source = Path(__file__).with_name("peak.c")
    subprocess.run(["cc", "-O2", "-march=native", "-ffp-contract=fast", "-pthread", source, "-o", "peak"], check=True)
    return json.loads(subprocess.check_output(["./peak", str(threads)]))
