"""Options that several commands take."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from importlib.util import find_spec
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.tables import words_in


def number(text: str) -> float:
    if not re.fullmatch(r"\d+([.,]\d+)?", text.strip()):
        raise ArgumentTypeError(f"{text!r} is not a number of zero or more")
    return float(text.replace(",", "."))


def add_list(parser: ArgumentParser, flag: str, item: str, about: str) -> None:
    parser.add_argument(flag, type=words_in, action="extend", default=[], metavar=f"{item},...", help=about)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", type=str.lower, choices=("auto", "cpu", "cuda"), default="auto")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help="a site's models (default: the shipped ones)")
    add_device(parser)


def add_dicom(parser: ArgumentParser) -> None:
    parser.add_argument("--dicom", action="store_true", help="also write DICOM objects, filed in the source study")


def add_effort(parser: ArgumentParser) -> None:
    parser.add_argument("--effort", type=number, default=1.0, help="multiplies the number of steps (default: 1)")
    parser.add_argument("--seed", type=int, default=0)


def need_training(*packages: str) -> None:
    if not all(map(find_spec, ("torch", *packages))):
        raise InputError('Training needs more packages. In the checkout, run: pip install ".[train]"')
