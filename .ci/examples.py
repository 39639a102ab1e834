"""Run the examples of Markdown pages, each page in an empty folder.

`sh` and `python` blocks run in order. A block whose first line is `# file: NAME` is written to that
file instead. Commands that need more than this machine are fenced as `console`, and are left alone.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def run_page(page: Path, folder: Path) -> int:
    count = 0
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name := re.match(r"# file: (\S+)", code):
            (folder / name[1]).write_text(code, encoding="utf-8")
        elif language in RUNNERS:
            done = subprocess.run(
                [*RUNNERS[language], code], cwd=folder, capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(f"{page.name}: this example failed:\n{code}\n{done.stdout}{done.stderr}")
            count += 1
    return count


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:]):
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as name:
            if count := run_page(page, Path(name)):
                print(f"{page.name}: {count} examples ran in {time.monotonic() - began:.0f} s")
