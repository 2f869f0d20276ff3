"""The `texc` command of the wheel. It is outside the package so as not to wait for NumPy."""

import os
import signal
import sys


def main() -> None:
    """Replaces this process with the native command."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    command = os.path.join(os.path.dirname(__file__), "texc", "bin", "texc")
    os.execv(command, [command, *sys.argv[1:]])
