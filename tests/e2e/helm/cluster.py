"""A real kube-apiserver and etcd on loopback, with Kubernetes' own controllers and no node."""

import contextlib
import secrets
import ssl
import time
from pathlib import Path

import httpx
import yaml

from tests.e2e.deploy.programs import conda_program, run, running
from tests.support.serving import client_of, free_port, wait_until

_KUBERNETES = "kubernetes-server=1.34.3"


@contextlib.contextmanager
def running_cluster(home: Path):
    """Writes `home`/kubeconfig, and yields a client of the API."""
    store, peer, port, token = free_port(), free_port(), free_port(), secrets.token_hex()
    store_url, peer_url, url = (
        f"http://127.0.0.1:{store}",
        f"http://127.0.0.1:{peer}",
        f"https://127.0.0.1:{port}",
    )
    key, certificate = home / "key.pem", home / "certificate.pem"
    subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
        *subject,
    )
    (home / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    _write_kubeconfig(home / "kubeconfig", url, certificate, token)

    etcd = [
        conda_program("etcd=3.4.16", "etcd"),
        f"--data-dir={home / 'etcd'}",
        f"--listen-client-urls={store_url}",
        f"--advertise-client-urls={store_url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=default={peer_url}",
    ]
    server = [
        conda_program(_KUBERNETES, "kube-apiserver"),
        f"--etcd-servers={store_url}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        # It would refuse to advertise loopback to pods.
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        f"--token-auth-file={home / 'tokens.csv'}",
        "--authorization-mode=RBAC",
        f"--service-account-issuer={url}",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=10.96.0.0/24",
    ]
    controllers = [
        conda_program(_KUBERNETES, "kube-controller-manager"),
        f"--kubeconfig={home / 'kubeconfig'}",
        "--controllers=deployment,replicaset,disruption,serviceaccount",
        "--leader-elect=false",
        "--secure-port=0",
    ]
    trusted = ssl.create_default_context(cafile=certificate)
    with client_of(url, verify=trusted, headers={"authorization": f"Bearer {token}"}) as api:

        def has(path):
            time.sleep(0.1)
            with contextlib.suppress(httpx.TransportError):
                return api.get(path).status_code == 200

        # With no variables, so that none can lead them to another cluster.
        with (
            running(etcd, lambda: True, env={}),
            running(server, lambda: has("/readyz"), env={}),
            running(controllers, lambda: has("/api/v1/namespaces/default/serviceaccounts/default"), env={}),
        ):
            for kind in ("ServiceMonitor", "PrometheusRule"):
                _define(api, kind)
                wait_until(lambda: has(f"/apis/monitoring.coreos.com/v1/{kind.lower()}s"))  # noqa: B023
            yield api


def _write_kubeconfig(path: Path, url: str, certificate: Path, token: str) -> None:
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(certificate)}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    path.touch(0o600)
    path.write_text(yaml.safe_dump(config))


def _define(api: httpx.Client, kind: str) -> None:
    """One of the Prometheus Operator's kinds, by its name alone."""
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
    api.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=definition).raise_for_status()
