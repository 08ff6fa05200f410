"""Keys that stand for patients in a cohort, or in a site's training folder."""

import hmac
import secrets
from pathlib import Path

SALT_FILE = "salt.txt"


def salted(salt: str, identity: str | bytes) -> str:
    """Without the salt, nobody can try identities against it."""
    content = identity.encode(errors="surrogatepass") if isinstance(identity, str) else identity
    return hmac.new(salt.encode(), content, "sha256").hexdigest()


def pseudonym(folder: Path, identity: bytes) -> str:
    """The same for the same identity and folder."""
    path = folder / SALT_FILE
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(secrets.token_hex(32), encoding="ascii")
    return salted(path.read_text(encoding="utf-8").strip(), identity)[:12]
