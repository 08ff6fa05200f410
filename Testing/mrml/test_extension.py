"""The package that CMake makes, and the files that describe it."""

import json
import re

from SlicerHost.application import CHECKOUT
from SlicerHost.scripts import build_package

CMAKE = (CHECKOUT / "CMakeLists.txt").read_text()


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix() for path in paths if not any(part.startswith((".", "__pycache__")) for part in path.parts)}


def test_the_package_holds_the_tree(tmp_path):
    tree = {
        f"{folder}/{name}" for folder in ("osteoglia", "Resources/Terminology") for name in files_in(CHECKOUT / folder)
    }
    modules = [path.parent for path in CHECKOUT.glob("*/*.py") if path.stem == path.parent.name]
    assert modules
    for module in modules:
        tree |= files_in(module) - {"CMakeLists.txt"}
    assert files_in(build_package(tmp_path)) == tree


def test_the_index_entry_agrees_with_cmake():
    entry = json.loads((CHECKOUT / f"{re.search(r'project[(](.+)[)]', CMAKE)[1]}.json").read_text())
    values = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', CMAKE))
    assert entry["scm_url"] == f"{values['HOMEPAGE']}.git"
    assert (entry["build_dependencies"] or ["NA"]) == values["DEPENDS"].split(";")
    for url in (values["ICONURL"], *values["SCREENSHOTURLS"].split()):
        assert (CHECKOUT / url.split(f"/raw/{entry['scm_revision']}/")[1]).is_file()
