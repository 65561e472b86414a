"""Start a private Neo4j from its Maven jars: loopback only, with authentication and without telemetry.

    NEO4J_PASSWORD=... uv run scripts/neo4j_server.py [--line current] [--port 7687] [--home DIR]

The tests and benchmarks import this module to start their servers.
"""

import argparse
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

JAR_CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kgrank" / "jars"
START_TIMEOUT_SECONDS = 120
FAST_START_JVM_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
]


@dataclass(frozen=True)
class ReleaseLine:
    version: str
    java_versions: range
    main_class: str
    settings: dict[str, str] = field(default_factory=dict)
    legacy_prefixes: dict[str, str] = field(default_factory=dict)  # setting prefix -> its name in this line
    password_command: tuple[str, ...] = ("dbms", "set-initial-password")


RELEASE_LINES = {
    "lts": ReleaseLine("5.26.31", range(17, 22), "org.neo4j.server.CommunityEntryPoint"),
    "current": ReleaseLine(
        "2026.11.0",
        range(21, 100),
        "org.neo4j.server.Neo4jCommunity",
        {"server.fleet_discovery.enabled": "false", "dbms.fleet_manager.enabled": "false"},
    ),
    # For attached graphs. It has no usage reports to disable.
    "4.4": ReleaseLine(
        "4.4.48",
        range(11, 18),
        "org.neo4j.server.CommunityEntryPoint",
        legacy_prefixes={
            "server.bolt": "dbms.connector.bolt",
            "server.http": "dbms.connector.http",
            "server.memory": "dbms.memory",
            "db.tx_log": "dbms.tx_log",
        },
        password_command=("set-initial-password",),
    ),
}


def find_java(line: ReleaseLine) -> str | None:
    """The first compatible Java executable in PATH, JAVA_HOME or /usr/lib/jvm."""
    homes = [*filter(None, [os.environ.get("JAVA_HOME")]), *sorted(Path("/usr/lib/jvm").glob("*"))]
    for candidate in ["java", *(str(Path(home, "bin", "java")) for home in homes)]:
        if java := shutil.which(candidate):
            banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
            if (major := re.search(r'version "(\d+)', banner)) and int(major[1]) in line.java_versions:
                return java
    return None


def find_missing_tool(line: ReleaseLine) -> str | None:
    if not find_java(line):
        return f"Neo4j {line.version} requires Java {line.java_versions.start}"
    return None if shutil.which("mvn") else "fetching Neo4j requires Maven"


def fetch_jars(name: str, *coordinates: str) -> Path:
    """The cache directory of these `group:artifact:version` jars and their dependencies, downloaded if absent."""
    jar_directory = JAR_CACHE_DIRECTORY / name
    JAR_CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with FileLock(JAR_CACHE_DIRECTORY / ".lock"):  # test processes run concurrently
        if jar_directory.exists():
            return jar_directory
        template = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
        dependencies = "".join(template.format(*coordinate.split(":")) for coordinate in coordinates)
        with tempfile.TemporaryDirectory(dir=JAR_CACHE_DIRECTORY) as build_directory:
            Path(build_directory, "pom.xml").write_text(
                "<project><modelVersion>4.0.0</modelVersion><groupId>kgrank</groupId><artifactId>jars"
                f"</artifactId><version>1</version><dependencies>{dependencies}</dependencies></project>"
            )
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
            subprocess.run([shutil.which("mvn") or "mvn", "-q", "-B", *goal], cwd=build_directory, check=True)
            Path(build_directory, "jars").rename(jar_directory)
    return jar_directory


def find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass
class Neo4jServer:
    home: Path
    line: ReleaseLine = RELEASE_LINES["lts"]
    port: int = field(default_factory=find_free_port)
    password: str = field(default_factory=lambda: secrets.token_hex(12), repr=False)
    heap: str = "512m"
    is_short_lived: bool = False  # disables the optimising JIT compiler, which slows a short run
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def uri(self) -> str:
        return f"bolt://127.0.0.1:{self.port}"

    @property
    def environment(self) -> dict[str, str]:
        return {"KGRANK_STORE": self.uri, "NEO4J_USERNAME": "neo4j", "NEO4J_PASSWORD": self.password}

    def start(self) -> None:
        config_directory = self.home / "conf"
        config_directory.mkdir(parents=True, exist_ok=True)
        settings = {
            "server.bolt.listen_address": f"127.0.0.1:{self.port}",
            "server.bolt.advertised_address": f"127.0.0.1:{self.port}",
            "server.http.enabled": "false",
            "server.memory.pagecache.size": "512m",
            "db.tx_log.preallocate": "false",
            "dbms.usage_report.enabled": "false",
            **self.line.settings,
            **self.settings,
        }
        text = "".join(f"{key}={value}\n" for key, value in settings.items())
        for prefix, legacy_prefix in self.line.legacy_prefixes.items():
            text = text.replace(prefix, legacy_prefix)
        (config_directory / "neo4j.conf").write_text(text)
        jars = fetch_jars(f"neo4j-{self.line.version}", f"org.neo4j:neo4j:{self.line.version}")
        java = [
            find_java(self.line) or "java",
            f"-Xmx{self.heap}",
            *(FAST_START_JVM_OPTIONS if self.is_short_lived else ["-XX:+UseG1GC"]),
            *(
                f"--add-opens=java.base/{name}=ALL-UNNAMED"
                for name in ("java.lang", "java.nio", "java.io", "sun.nio.ch")
            ),
            *("-cp", f"{jars}/*{os.pathsep}{self.home}/plugins/*"),
        ]
        environment = {**os.environ, "NEO4J_HOME": str(self.home), "NEO4J_CONF": str(config_directory)}
        with (self.home / "console.log").open("w") as log:
            if not (self.home / "data").exists():
                admin = ["org.neo4j.cli.AdminTool", *self.line.password_command, "--", self.password]
                # No check=True: its error would include the password.
                if subprocess.run([*java, *admin], env=environment, stdout=log, stderr=log).returncode:
                    raise RuntimeError("Neo4j rejected the password; it requires at least 8 characters.")
            arguments = [f"--home-dir={self.home}", f"--config-dir={config_directory}", "--console-mode"]
            self.process = subprocess.Popen([*java, self.line.main_class, *arguments], stdout=log, stderr=log)
        self._wait_until_started()

    def _wait_until_started(self) -> None:
        log, deadline = self.home / "console.log", time.monotonic() + START_TIMEOUT_SECONDS
        while "Started." not in log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Neo4j did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Neo4jServer:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description="Start a private Neo4j on loopback. Ctrl-C stops it.")
    parser.add_argument("--line", choices=RELEASE_LINES, default="lts")
    parser.add_argument("--port", type=int, default=7687)
    parser.add_argument("--heap", default="1g")
    parser.add_argument("--home", type=Path, help="data directory, which persists between starts")
    parser.add_argument(
        "--check", action="store_true", help="only check that Java and Maven are available for every line"
    )
    options = parser.parse_args()
    if options.check:
        sys.exit(next(filter(None, map(find_missing_tool, RELEASE_LINES.values())), None))
    line = RELEASE_LINES[options.line]
    if missing := find_missing_tool(line):
        sys.exit(f"Cannot start: {missing}.")
    if not (password := os.environ.get("NEO4J_PASSWORD")):
        sys.exit("Set NEO4J_PASSWORD to the password that the server should have.")
    home = options.home or Path(f".neo4j-{options.line}")
    server = Neo4jServer(home.resolve(), line, options.port, password, options.heap)
    server.start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"Neo4j {line.version} has started. Use it with: export KGRANK_STORE={server.uri}", flush=True)
    try:
        server.process.wait()
    except KeyboardInterrupt:
        server.process.terminate()
        server.process.wait()


if __name__ == "__main__":
    main()
