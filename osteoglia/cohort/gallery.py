"""Pages of overviews: every doubtful case, then a random sample of the rest."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from osteoglia.cohort.item import CASES
from osteoglia.cohort.task import FAILED, NEEDS_REVIEW, REFUSED, Row
from osteoglia.outputs import USE, staged

GALLERY = "gallery"
PAGE, SAMPLE = 25, 100
DOUBTFUL = (NEEDS_REVIEW, FAILED, REFUSED)
STYLE = """body{font:15px system-ui,sans-serif;max-width:1140px;margin:1em auto;padding:0 1em}
article{border-top:1px solid #bbb;margin:1.5em 0}h2{font-size:1.1em;overflow-wrap:anywhere}img{max-width:100%}
nav a,nav b{margin-right:.6em;display:inline-block}mark{padding:.1em .4em}small{color:#555}"""


def write_gallery(output: Path, rows: Sequence[Row], columns: Sequence[str]) -> None:
    doubtful = [row for status in DOUBTFUL for row in rows if row["status"] == status]
    # Keys are salted hashes, so their order is random and the same in every run.
    rest = sorted((row for row in rows if row["status"] not in DOUBTFUL), key=lambda row: row["key"])
    shown = doubtful + rest[:SAMPLE]
    names = ["index.html", *(f"page-{n}.html" for n in range(2, -(-len(shown) // PAGE) + 1))]
    about = f"{len(doubtful)} doubtful cases come first, then {len(rest[:SAMPLE])} of the other {len(rest)} at random."
    outdated = [path.name for path in (output / GALLERY).glob("page-*.html")]
    with staged(output / GALLERY, outdated=outdated) as staging:
        for page, name in enumerate(names):
            links = (f"<b>{n + 1}</b>" if n == page else f'<a href="{to}">{n + 1}</a>' for n, to in enumerate(names))
            nav = f"<nav>Page {''.join(links)}</nav>"
            cases = "\n".join(_article(row, columns) for row in shown[page * PAGE : (page + 1) * PAGE])
            text = (
                f'<!doctype html><html lang="en"><meta charset="utf-8"><title>OsteoGlia cohort</title>'
                f"<style>{STYLE}</style><h1>OsteoGlia cohort</h1><p>{about} {USE}</p>{nav}\n{cases}\n{nav}</html>\n"
            )
            (staging / name).write_text(text, encoding="utf-8", errors="replace")


def _article(row: Row, columns: Sequence[str]) -> str:
    status = f"{row['status']} {row['reason']}".strip().replace("_", " ")
    folder = f"{CASES}/{row['key']}"
    values = ", ".join(f"{column} {row[column]}" for column in columns if row[column] not in (None, ""))
    body = f"<p>{escape(row['message'])}</p>"
    if row["status"] not in (REFUSED, FAILED):
        body = f'<img loading="lazy" src="../{folder}/overview.png" alt="{escape(values)}">'
    label = f"<mark>{status}</mark>" if row["status"] in DOUBTFUL else status
    return f"<article><h2>{escape(row['case'])} {label} <small>{folder}</small></h2>{body}</article>"
