"""A throw-away Kubernetes control plane on loopback, as its administrator would drive it."""

import base64
import json
import os
import shlex
import ssl
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

_SCRIPT = Path(__file__).with_name("kube-lab")
_PROGRAMS = Path(os.environ.get("KUBE_LAB_HOME", Path.home() / ".cache/kube-lab"), "env/bin")
MANIFESTS = Path(__file__).parents[2] / "deploy/kubernetes"


class KubeLab:
    def __init__(self, folder):
        self.folder = Path(folder)
        #: Tenure's own, with no more rights than deploy/kubernetes gives.
        self.kubeconfig = str(self.folder / "tenure.kubeconfig")
        self._client = None

    def control(self, verb, *arguments, **settings):
        settings = {f"KUBE_LAB_{name.upper()}": str(value) for name, value in settings.items()}
        command = [_SCRIPT, verb, self.folder, *map(str, arguments)]
        subprocess.run(command, check=True, env=os.environ | settings, stdout=subprocess.DEVNULL)

    def kubectl(self, line):
        own = ["--kubeconfig", self.folder / "kubeconfig", "--cache-dir", self.folder / "cache"]
        command = [_PROGRAMS / "kubectl", *own, *shlex.split(line)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @property
    def client(self):
        if not self._client:
            config = json.loads((self.folder / "kubeconfig").read_text())
            cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
            authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
            self._client = httpx.Client(
                base_url=cluster["server"],
                verify=ssl.create_default_context(cadata=authority),
                headers={"Authorization": f"Bearer {user['token']}"},
                timeout=60,
                trust_env=False,
            )
        return self._client

    def call(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        answer = self.client.request(method, path, json=body, headers={"Content-Type": kind})
        assert answer.is_success, answer.text
        return answer.json()

    def close(self):
        if self._client:
            self._client.close()
        self.control("down")


@contextmanager
def kube_lab(nodes, **settings):
    with tempfile.TemporaryDirectory(prefix="tenure-kube-") as folder:
        lab = KubeLab(folder)
        lab.control("up", nodes, **settings)
        try:
            lab.kubectl(f"apply -f {MANIFESTS}/rbac.yaml -f {MANIFESTS}/flowschema.yaml")
            yield lab
        finally:
            lab.close()
