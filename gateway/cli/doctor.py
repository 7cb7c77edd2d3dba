"""systemone-gateway doctor"""

import argparse
import asyncio

from gateway.api.gateway import AsyncGateway
from gateway.cli.connection import local_gateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags
from gateway.core.errors import BackendUnavailableError, ConfigurationError
from gateway.evaluation.smoke_test import run_checks
from gateway.progress import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_setting_flags(parser, IN_PROCESS_GROUPS)


def run(args: argparse.Namespace) -> int:
    gateway = local_gateway(args)
    upstream = gateway.registry.default.settings.upstream
    try:
        return asyncio.run(_examine(gateway))
    except BackendUnavailableError as error:
        raise BackendUnavailableError(
            f"{error.message} Check that `vllm serve` has finished loading at {upstream}."
        ) from None


async def _examine(gateway: AsyncGateway) -> int:
    async with gateway:
        runtime = gateway.registry.default
        if not runtime.has_model:
            raise ConfigurationError(
                "With --backend none there is no model to examine. `inspect` describes a profile."
            )
        model = runtime.model
        found = {
            "model": model.name,
            "backend": model.backend,
            "tokenizer": model.tokenizer.name,
            "context": f"{model.context_limit} tokens",
            "family": model.family.name,
            **dict(model.findings),
        }
        for name, value in found.items():
            print(f"{name:<21} {printable(value)}")
        print()
        failed = []
        async for check in run_checks(runtime):
            print(f"{'ok' if check.passed else 'FAIL':<5} {check.name:<15} {check.detail}", flush=True)
            if not check.passed:
                failed.append(check)
    if not failed:
        print("\nThe deployment works.")
        return 0
    print("\nThe backend answers every read, but its answers are poor.")
    print(*dict.fromkeys(check.fix for check in failed), sep="\n")
    return 1
