"""The `randjit` command, which is a program inside the package."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(_core.__file__).parent / "bin" / "randjit", ["randjit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
