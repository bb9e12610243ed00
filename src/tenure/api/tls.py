"""The server's certificate."""

import ssl
from pathlib import Path
from typing import NoReturn

from tenure.core.refusal import invalid


def tls_context(certificate: Path, key: Path) -> ssl.SSLContext:
    def refuse_to_prompt() -> NoReturn:
        raise invalid(f"{key} is encrypted. A server needs a key with no passphrase.")

    # OpenSSL would not say which of the two it cannot open.
    for path in (certificate, key):
        path.open("rb").close()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, refuse_to_prompt)
    except ssl.SSLError:
        raise invalid(
            f"{certificate} and {key} are not a certificate and its private key, in PEM."
        ) from None
    return context
