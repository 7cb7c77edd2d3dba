from gateway.core.errors import GatewayError


class FileError(GatewayError):
    """A file that can't be used as it is. The message names it, and the line where there is one."""

    def __init__(self, name: str, reason: str, line: int | None = None) -> None:
        self.reason = reason
        self.line = line
        super().__init__(f"{name}: {reason}" if line is None else f"{name}, line {line}: {reason}")


class NoRowsError(FileError):
    """Among the parts of a folder, this is no fault."""
