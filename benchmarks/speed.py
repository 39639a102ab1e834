"""Every timing, one after another, as Markdown. It takes over an hour on an idle machine.

Usage: python benchmarks/speed.py. Needs Rscript with glmnet and nnls, and ../shared.
"""

import subprocess
import sys
from pathlib import Path

PARTS = ["studies", "runner", "methods", "planning", "report", "reading", "ridge", "lasso"]

if __name__ == "__main__":
    for part in PARTS:
        print(f"\n## {part}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{part}.py")], check=True)
