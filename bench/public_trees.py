"""Large public state trees, each compiled by one command. They are read from a folder of checkouts."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

CONFIGURATIONS = Path("/run/trees")
ASKS_NETWORK = re.compile(r"\{[{%][^}]*(http[._]query|dns_check|dnsutil\.|\bdig\.|\bcurl |\bwget |cp\.get_|cp\.cache_)")


@dataclass
class Tree:
    root: str  # within the checkout
    family: str
    os: str
    release: str
    codename: str
    left_out: str = ""  # a folder that Salt can render only where systemd is running


# By the name of the checkout: github.com/SUSE/DeepSea, REMnux/salt-states and teamdfir/sift-saltstack.
TREES = {
    "deepsea": Tree("srv/salt", "Suse", "SUSE", "15.6", "openSUSE Leap 15.6", "ceph/rescind/openattic"),
    "remnux": Tree(".", "Debian", "Ubuntu", "24.04", "noble"),
    "sift": Tree(".", "Debian", "Ubuntu", "22.04", "jammy"),
}


def configure(checkouts: str, name: str) -> list[str]:
    """Returns the names of the tree's SLS files. Those that would ask the network fail instead."""
    tree, folder = TREES[name], CONFIGURATIONS / name
    root = (Path(checkouts) / name / tree.root).resolve(strict=True)
    (folder / "hidden").mkdir(parents=True)
    paths = sorted(path.relative_to(root) for path in root.rglob("*") if path.suffix in (".sls", ".jinja"))
    for path in paths:
        text = (root / path).read_text(errors="replace") if (root / path).is_file() else ""
        if ASKS_NETWORK.search(text) or str(path.parent) == tree.left_out:
            (folder / "hidden" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "hidden" / path).write_text("{{ raise('it is left out') }}\n")
    grains = {"os_family": tree.family, "os": tree.os, "osrelease": tree.release, "oscodename": tree.codename,
              "lsb_distrib_codename": tree.codename, "osmajorrelease": int(tree.release.split(".")[0])}
    settings = {"id": "solo", "file_client": "local", "enable_fqdns_grains": False, "grains": grains,
                "file_roots": {"base": [str(folder / "hidden"), str(root)]}, "pillar_roots": {"base": []},
                "cachedir": str(folder / "cache")}
    (folder / "minion").write_text(json.dumps(settings))
    stems = (str(path)[:-4].removesuffix("/init") for path in paths if path.suffix == ".sls" and path.name != "top.sls")
    return sorted({stem.replace("/", ".") for stem in stems if "." not in stem})


def command(name: str, files: list[str]) -> str:
    return f"salt-call -c {CONFIGURATIONS / name} state.show_sls {','.join(files)}"


def declarations(name: str, files: list[str]) -> dict[str, str] | None:
    """The SLS that declares each ID, or None unless the files compile."""
    done = subprocess.run([*command(name, files).split(), "--out=json"], capture_output=True, text=True, check=False)
    if done.returncode:
        return None
    high = json.loads(done.stdout)["local"]
    return {state: body["__sls__"] for state, body in high.items() if not state.startswith("__")}


def choose(checkouts: str, name: str) -> tuple[list[str], list[str]]:
    """Each SLS that compiles, unless it declares an ID of an earlier one anew; and the IDs of them all."""
    chosen: list[str] = []
    declared: dict[str, str] = {}
    for file in configure(checkouts, name):
        own = declarations(name, [file])
        if own is not None and all(declared.get(state, sls) == sls for state, sls in own.items()):
            chosen.append(file)
            declared.update(own)
    return chosen, sorted(declared)


def time_outside(name: str, files: list[str]) -> float:
    """Brine's milliseconds in the programs and the Python that the tree's templates call."""
    trace = CONFIGURATIONS / name / "trace.json"
    subprocess.run([*command(name, files).split(), "--trace", str(trace)], capture_output=True, check=True)
    total = end = 0
    for event in json.loads(trace.read_text())["traceEvents"]:
        if event["cat"] in ("command", "python") and event["ts"] >= end:
            total, end = total + event["dur"], event["ts"] + event["dur"]
    return total / 1000
