"""Run by vLLM's interpreter. Replaces the `vllm serve` lines in a JSON file with what vLLM makes of them."""

import json
import sys
from pathlib import Path

import vllm
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.utils.argparse_utils import FlexibleArgumentParser

SHOWN = (
    "model_tag",
    "hf_overrides",
    "diffusion_config",
    "speculative_config",
    "max_model_len",
    "host",
    "port",
)

serve = ServeSubcommand()
parser = FlexibleArgumentParser()
serve.subparser_init(parser.add_subparsers(dest="subparser"))


def understand(line: list[str]) -> dict | None:
    try:
        arguments = parser.parse_args(line[1:])
    except SystemExit:
        return None
    serve.validate(arguments)
    return {name: getattr(arguments, name) for name in SHOWN}


path = Path(sys.argv[1])
lines = {name: understand(line) for name, line in json.loads(path.read_text()).items()}
path.write_text(json.dumps({"version": vllm.__version__, "lines": lines}, default=vars))
