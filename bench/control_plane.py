"""Kubernetes' own etcd, API server and controllers. No kubelet can run here, so `Node` stands in for one."""

import base64
import contextlib
import json
import shutil
import subprocess
import threading
import time
import urllib.request
from pathlib import Path
from typing import Self

from local_services import eventually, free_port, self_signed
from stdio_client import Json

MANIFESTS = Path(__file__).parent.parent / "deploy/kubernetes"
AGENTS = "--namespace=toolrack-agents"


class ControlPlane:
    """It has the shipped manifests applied."""

    def __init__(self, programs: Path, folder: Path, running: contextlib.ExitStack):
        self.programs = programs
        self.folder, self.running, self.port = folder, running, free_port()
        _, self.certificate = self_signed(folder)
        signing_key, settings = folder / "signing-key", folder / "kubeconfig"
        subprocess.run(["openssl", "genrsa", "-out", str(signing_key)], check=True, capture_output=True)
        (folder / "tokens").write_text("made-up-admin-token,admin,admin,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.certificate)}
        kubeconfig = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": "made-up-admin-token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        settings.write_text(json.dumps(kubeconfig))

        etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.start(
            f"etcd --data-dir={folder}/etcd --listen-client-urls={etcd} --advertise-client-urls={etcd}",
            f"--listen-peer-urls={peers}",
        )
        self.start(
            f"kube-apiserver --etcd-servers={etcd} --bind-address=127.0.0.1 --secure-port={self.port}",
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24",
            f"--tls-cert-file={self.certificate} --tls-private-key-file={folder}/key --authorization-mode=RBAC",
            f"--token-auth-file={folder}/tokens --service-account-issuer=test",
            f"--service-account-key-file={signing_key} --service-account-signing-key-file={signing_key}",
        )
        eventually(lambda: self.attempt("get", "--raw=/readyz").returncode == 0, seconds=120)
        self.start(f"kube-controller-manager --kubeconfig={settings} --secure-port=0 --leader-elect=false")
        self.kubectl("apply", "--kustomize", str(MANIFESTS), "--warnings-as-errors")

    def gateway_setup(self, folder: Path) -> tuple[str, dict[str, str]]:
        """A gateway's shipped settings and its variables. Its service account goes into `folder`."""
        (folder / "token").write_text(self.kubectl("create", "token", "gateway", "--namespace=toolrack"))
        shutil.copy(self.certificate, folder / "ca.crt")
        shipped = self.get("configmap", "gateway", "--namespace=toolrack")["data"]["config.toml"]
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self.port)}
        env |= {"TOOLRACK_TOKEN": "made-up-owners-token", "TOOLRACK_GATEWAY_SECRET": "made-up-" * 4}
        return f"{shipped}[http.gateway]\nservice_account = '{folder}'\n", env

    def start(self, *parts: str) -> None:
        program, *flags = " ".join(parts).split()
        log = self.running.enter_context((self.folder / f"{program}.log").open("w"))
        process = self.running.enter_context(
            subprocess.Popen([f"{self.programs}/{program}", *flags], env={}, stderr=log)
        )
        self.running.callback(process.kill)

    def attempt(self, *words: str) -> subprocess.CompletedProcess[str]:
        command = [f"{self.programs}/kubectl", f"--kubeconfig={self.folder}/kubeconfig", *words]
        return subprocess.run(command, env={"HOME": str(self.folder)}, capture_output=True, text=True)

    def kubectl(self, *words: str) -> str:
        done = self.attempt(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, *words: str) -> Json:
        found: Json = json.loads(self.kubectl("get", *words, "--output=json"))
        return found


class Node:
    """Runs each caller's pod as a process, at a loopback address of its own, with a folder for its volume."""

    def __init__(self, plane: ControlPlane, toolrack: Path):
        self.plane, self.toolrack = plane, toolrack
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.addresses: dict[str, str] = {}
        self.stopped = threading.Event()
        self.thread = threading.Thread(target=self.follow)

    def __enter__(self) -> Self:
        self.thread.start()
        return self

    def stop_following(self) -> None:
        self.stopped.set()
        self.thread.join()

    def __exit__(self, *_: object) -> None:
        self.stop_following()
        for process in self.processes.values():
            process.kill()
            process.wait()

    def follow(self) -> None:
        while not self.stopped.wait(0.3):
            pods = {pod["metadata"]["uid"]: pod for pod in self.plane.get("pods", AGENTS)["items"]}
            for uid in set(self.processes) - set(pods):
                self.processes[uid].terminate()
                self.processes.pop(uid).wait()
            for uid, pod in pods.items():
                if uid not in self.processes or self.processes[uid].poll() is not None:
                    self.start(pod)

    def mounted(self, pod: Json) -> dict[str, Path]:
        """The folder here for each of the container's paths."""
        folders = {}
        for mount in pod["spec"]["containers"][0]["volumeMounts"]:
            [volume] = [volume for volume in pod["spec"]["volumes"] if volume["name"] == mount["name"]]
            claim = volume.get("persistentVolumeClaim", {}).get("claimName", pod["metadata"]["uid"] + volume["name"])
            folder = folders[mount["mountPath"]] = self.plane.folder / claim / mount.get("subPath", "")
            folder.mkdir(parents=True, exist_ok=True)
            if "configMap" in volume:
                for name, text in self.plane.get("configmap", volume["configMap"]["name"], AGENTS)["data"].items():
                    (folder / name).write_text(text)
        del folders["/tmp"]
        return folders

    def start(self, pod: Json) -> None:
        container, folders, uid = pod["spec"]["containers"][0], self.mounted(pod), pod["metadata"]["uid"]
        address = self.addresses.setdefault(uid, f"127.77.0.{len(self.addresses) + 2}")

        def here(text: str) -> str:
            name, sign, path = text.rpartition("=")
            for inside, folder in folders.items():
                if path.startswith(inside):
                    return f"{name}{sign}{folder}{path.removeprefix(inside)}"
            return text.replace("0.0.0.0", address)

        env = {"PATH": "/usr/bin:/bin"}
        for variable in container["env"]:
            if secret := variable.get("valueFrom", {}).get("secretKeyRef"):
                encoded = self.plane.get("secret", secret["name"], AGENTS)["data"][secret["key"]]
                env[variable["name"]] = base64.b64decode(encoded).decode()
            else:
                env[variable["name"]] = here(variable["value"])
        self.processes[uid] = subprocess.Popen([str(self.toolrack), *map(here, container["args"])], env=env)

        probe = container["readinessProbe"]["httpGet"]
        while self.processes[uid].poll() is None:
            with (
                contextlib.suppress(OSError),
                urllib.request.urlopen(f"http://{address}:{probe['port']}{probe['path']}"),
            ):
                break
            time.sleep(0.05)
        status: Json = {"phase": "Running", "podIP": address, "podIPs": [{"ip": address}]}
        status["conditions"] = [{"type": "Ready", "status": "True"}]
        patch = ["--subresource=status", "--type=merge", "--patch", json.dumps({"status": status})]
        self.plane.attempt("patch", "pod", pod["metadata"]["name"], AGENTS, *patch)
