"""Where a cluster is and how to prove who Tenure is, from a kubeconfig or a service account."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import yaml

from tenure.core.refusal import Refusal, Unreachable
from tenure.formats.files import read_text

_SERVER = re.compile(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?(/[!-~]*)?", re.A | re.I)


class Credentials:
    def __init__(self, kubeconfig: str | None) -> None:
        try:
            from lightkube.config.client_adapter import verify_cluster
            from lightkube.config.kubeconfig import KubeConfig
        except ImportError:
            raise Unreachable("Kubernetes needs `pip install 'tenure[kubernetes]'`.") from None
        self._source = kubeconfig or "the pod's service account, since no `kubeconfig` is set"
        with self._reading():
            if kubeconfig:
                path = Path(kubeconfig).expanduser()
                # YAML 1.1, as kubectl reads it: `insecure-skip-tls-verify: no` is false.
                whole = KubeConfig.from_dict(yaml.safe_load(read_text(path)), path)
            else:
                whole = KubeConfig.from_service_account()
            config = whole.get()
            if not (config and config.user):
                raise ValueError("Its current context has no user")
            self.server: str = config.cluster.server
            self.tls = verify_cluster(config.cluster, config.user, config.abs_file)
        if not _SERVER.fullmatch(self.server):
            example = "an address such as https://k8s.example.org:6443"
            raise Unreachable(f"The `server` in {self._source} is not {example}.")
        self._user: Any = config.user
        self._lock = Lock()
        self.headers: dict[str, str] = {}
        self.renew()

    def renew(self) -> bool:
        """Read a token's file or run its plugin again, and say whether there is one to renew."""
        from httpx2 import Request
        from lightkube.config.client_adapter import user_auth

        with self._lock, self._reading():
            if auth := user_auth(self._user):
                request = next(auth.sync_auth_flow(Request("GET", self.server)))
                self.headers = {"Authorization": request.headers["Authorization"]}
        return bool(self._user.token_file or self._user.exec)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            why = _cause(error)
            raise Unreachable(f"No credentials could be read from {self._source}: {why}.") from None


def _cause(error: Exception) -> str:
    """The library lets through whatever a bad file raises, which may quote a secret."""
    if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        return f"It is not valid YAML at line {mark.line + 1}, column {mark.column + 1}"
    if isinstance(error, OSError | KeyError | Refusal) or type(error).__name__ == "ConfigError":
        return str(error).rstrip(".")
    return "It is not a kubeconfig with a current user"
