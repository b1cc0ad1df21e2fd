"""What the Go side asks of a peer, and how a peer offers to do it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Task:
    """See the type task in peer.go."""

    engine: str
    query: str
    source: str
    sql: str
    tables: dict[str, str] | None
    format: str
    loaded: bool
    endpoint: str
    mount: str
    program: list[str] | None
    scratch: str

    @property
    def is_delta(self) -> bool:
        return not self.source.endswith(".parquet")

    def files(self) -> dict[str, str]:
        """Returns the file, or the pattern of the files, of each table that sql names."""
        tables = self.tables or {}
        return {name: path + "/*.parquet" * Path(path).is_dir() for name, path in tables.items()}

    def storage_options(self) -> dict[str, str] | None:
        if not self.endpoint:
            return None
        names = ("aws_access_key_id", "aws_secret_access_key", "aws_region")
        credentials = {name: os.environ[name.upper()] for name in names}
        return {"aws_endpoint_url": self.endpoint, "aws_allow_http": "true", **credentials}


# A way does whatever is not to be timed, and returns what is: writing the result to a path.
Run = Callable[[str], object]
Way = Callable[[], Run]


class Unavailable(Exception):
    """The peer cannot take part on this machine."""
