"""Several processes on one port."""

import contextlib
import multiprocessing
import os
import signal
import threading

from uvicorn.supervisors import Multiprocess


class Workers(Multiprocess):
    def handle_hup(self) -> None:
        """Each worker reloads. uvicorn would restart them, and lose them all to a bad file."""
        for process in self.processes:
            if process.pid:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGHUP)

    def terminate_all(self) -> None:
        # While any copy of the socket is open, the kernel accepts connections that nobody will serve.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def stop_with_parent() -> None:
    """Call it in a worker. A parent that is killed can't tell it to stop."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()
