"""A vLLM plug-in for tests. A GPU schedules asynchronously by default, and the CPU platform turns that off."""

import shutil
from pathlib import Path

# A file that appears beside the installed copy once an asynchronous scheduler has been made.
STARTED = "started"


def install(folder: Path) -> None:
    """Fills a folder that is to go on vLLM's PYTHONPATH."""
    shutil.copy(__file__, folder)
    metadata = folder / "async_on_cpu-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: async_on_cpu\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(
        "[vllm.general_plugins]\nasync_on_cpu = async_on_cpu:register\n"
    )


def register():
    from vllm.platforms.cpu import CpuPlatform
    from vllm.v1.core.sched.async_scheduler import AsyncScheduler

    update, start = CpuPlatform.check_and_update_config, AsyncScheduler.__init__

    def keep_async(vllm_config):
        update(vllm_config)
        vllm_config.scheduler_config.async_scheduling = True

    def start_and_say_so(*args, **kwargs):
        start(*args, **kwargs)
        Path(__file__).with_name(STARTED).touch()

    CpuPlatform.check_and_update_config = staticmethod(keep_async)
    AsyncScheduler.__init__ = start_and_say_so
