"""No message that can reach a panel names an option of the command line."""

import ast
import re

from SlicerHost.application import CHECKOUT

from osteoglia.mrml.wording import forPanel

REACHED = (
    *("bone/estimate", "bone/pipeline", "bone/site/*", "cohort/pairing", "dates", "pacs/findings"),
    *("glioma/cases", "glioma/identity", "glioma/labelled", "glioma/labels", "glioma/study"),
)


def test_the_panels_name_their_own_controls():
    paths = [path for pattern in REACHED for path in (CHECKOUT / "osteoglia").glob(f"{pattern}.py")]
    texts = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    parts = {part for node in texts if isinstance(node, ast.JoinedStr) for part in node.values}
    messages = [
        "".join(part.value if isinstance(part, ast.Constant) else "t1" for part in getattr(node, "values", [node]))
        for node in texts
        if isinstance(node, ast.JoinedStr)
        or (isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in parts)
    ]
    with_options = [text for text in messages if re.search(r"[ (]--[a-z]", text) and "`" not in text]
    assert len(with_options) > 10
    assert [text for text in map(forPanel, with_options) if "--" in text] == []
