"""Nodes that are only network namespaces. mpiexec stays outside them, and forks the proxies."""

import os
import re
import subprocess

from .cluster import SYSTEM_PATH, require_namespaces
from .waiting import eventually


class NetworkNode:
    def __init__(self) -> None:
        require_namespaces()
        self.holder = subprocess.Popen(["unshare", "-n", "cat"], stdin=subprocess.PIPE)
        self.enter = ["nsenter", "-t", str(self.holder.pid), "-n"]
        own = os.readlink("/proc/self/ns/net")
        assert eventually(lambda: os.readlink(f"/proc/{self.holder.pid}/ns/net") != own)
        self.sh("ip link set lo up; nft 'add table inet test;"
                "add chain inet test input { type filter hook input priority 0; };"
                "add chain inet test output { type filter hook output priority 0; }'")

    def sh(self, script: str) -> str:
        return subprocess.check_output([*self.enter, "sh", "-ec", script], text=True,
                                       env={"PATH": SYSTEM_PATH})

    def add_cable(self, other: "NetworkNode", name: str, subnet: str | None = None) -> None:
        """This node gets the address SUBNET.1, and the other SUBNET.2."""
        self.sh(f"ip link add {name} type veth peer name {name} netns {other.holder.pid}")
        for number, node in enumerate([self, other], start=1):
            node.sh(f"ip link set {name} up")
            if subnet:
                node.sh(f"ip address add {subnet}.{number}/24 dev {name}")

    def drop(self, packets: str) -> None:
        self.sh(f"nft 'add rule inet test input {packets} drop'")

    def drop_nothing(self) -> None:
        self.sh("nft flush chain inet test input")

    def count_dials_to(self, address: str) -> None:
        self.sh(f"nft 'add rule inet test output ip daddr {address} tcp flags == syn counter'")

    def dials(self) -> int:
        [count] = re.findall(r"counter packets (\d+)", self.sh("nft list chain inet test output"))
        return int(count)

    def close(self) -> None:
        self.holder.communicate()
