"""Stands for `slicer.packaging`. It runs the real pip, into a folder, and never reaches an index."""

import subprocess
import sys
from importlib import metadata

from packaging.requirements import Requirement

target = None
"""Set by a test that installs."""


def pip_check(req):
    requirement = Requirement(req)
    try:
        return metadata.version(requirement.name) in requirement.specifier
    except metadata.PackageNotFoundError:
        return False


def pip_install(requirements, requester=None):
    command = [sys.executable, "-m", "pip", "install", "--isolated", "--no-index", "--target", str(target)]
    subprocess.run([*command, *requirements], check=True, capture_output=True)
