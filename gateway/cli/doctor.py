"""systemone-gateway doctor"""

import argparse
import asyncio

from gateway.api.gateway import AsyncGateway
from gateway.cli.connection import local_gateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags
from gateway.core.errors import BackendUnavailableError, ConfigurationError
from gateway.jobs.doctor.checks import run_checks
from gateway.models.served import ServedModel
from gateway.progress import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_setting_flags(parser, IN_PROCESS_GROUPS)


def run(args: argparse.Namespace) -> int:
    gateway = local_gateway(args)
    try:
        return asyncio.run(_examine(gateway))
    except BackendUnavailableError as error:
        models = gateway.registry.default.language_models
        upstreams = " and ".join(filter(None, (model.settings.upstream for model in models)))
        raise BackendUnavailableError(
            f"{error.message} Check that the server has finished loading at {upstreams}."
        ) from None


def _facts_of(served: ServedModel) -> dict[str, str]:
    if not (session := served.supervisor and served.supervisor.session):
        return {"model": served.names[0], "backend": served.backend}
    model = session.model
    return {
        "model": model.name,
        "backend": model.backend,
        "tokenizer": model.tokenizer.name,
        "context": f"{model.context_limit} tokens",
        "family": model.family.name,
        **dict(model.findings),
    }


async def _examine(gateway: AsyncGateway) -> int:
    async with gateway:
        served = gateway.registry.default
        if not served.language_models:
            raise ConfigurationError(
                "With --backend none there is no model to examine. `inspect` describes a profile."
            )
        failed = []
        for model in served.language_models:
            if model is not served:
                print(f"\nStage {printable(model.name)}")
            await model.open()
            for name, value in _facts_of(model).items():
                print(f"{name:<21} {printable(value)}")
            print()
            async for check in run_checks(model):
                print(f"{'ok' if check.passed else 'FAIL':<5} {check.name:<15} {check.detail}", flush=True)
                if not check.passed:
                    failed.append(check)
    if not failed:
        print("\nThe deployment works.")
        return 0
    print("\nThe backend answers every read, but its answers are poor.")
    print(*dict.fromkeys(check.fix for check in failed), sep="\n")
    return 1
