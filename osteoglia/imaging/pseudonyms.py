"""Keys that stand for patients in a site's training folder."""

import hmac
import secrets
from pathlib import Path

SALT_FILE = "salt.txt"


def pseudonym(folder: Path, identity: bytes) -> str:
    """The same for the same identity and folder. Without the folder's salt, nobody can try identities against it."""
    path = folder / SALT_FILE
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(secrets.token_hex(32), encoding="ascii")
    return hmac.new(path.read_bytes().strip(), identity, "sha256").hexdigest()[:12]
