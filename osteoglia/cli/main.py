"""The `osteoglia` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from osteoglia import __version__, threads
from osteoglia.errors import InputError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 for a result, 2 for refused input. A fault of ours ends in a traceback and 1."""
    os.environ.setdefault(threads.VARIABLE, "1")
    from osteoglia.cli import bone, glioma  # Only now, since numpy reads that as it is imported.

    parser = Parser(prog="osteoglia", description="Bone density on CT, gliomas on MRI. Research use only.")
    parser.add_argument("--version", action="version", version=f"OsteoGlia {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    bone.add_commands(commands)
    glioma.add_commands(commands)
    try:
        parsed = parser.parse_args(arguments)
        print(parsed.run(parsed))
    except InputError as error:
        print(f"osteoglia: {error}", file=sys.stderr)
        return 2
    return 0
