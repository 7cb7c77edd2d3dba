"""Run by vLLM's interpreter. Replaces each set of engine arguments in a JSON file with what comes of it."""

import json
import sys
from pathlib import Path

from vllm.engine.arg_utils import EngineArgs

from vllm_seeded_reads.scheduler import ReadScheduler


class Derived(ReadScheduler):
    pass


def configure(arguments: dict) -> dict:
    try:
        config = EngineArgs(**arguments, max_model_len=512, enforce_eager=True).create_engine_config()
        if "long_prefill_token_threshold" in arguments:
            # It checks this before it needs the rest of an engine.
            config.scheduler_config.get_scheduler_cls()(vllm_config=config)
    except ValueError as error:
        return {"error": str(error)}
    return {
        "scheduler": config.scheduler_config.scheduler_cls,
        "processors": config.model_config.logits_processors,
    }


path = Path(sys.argv[1])
path.write_text(json.dumps({name: configure(one) for name, one in json.loads(path.read_text()).items()}))
