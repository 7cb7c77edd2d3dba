"""systemone-gateway calibrate: `fit` with the language model alone, which reads every row."""

import argparse
from functools import cache, partial

from gateway.cli.fitting import add_fitting_flags, check_flags, options_of, run_fit
from gateway.cli.flags import source_from
from gateway.cli.labelled import read_labelled
from gateway.core.errors import ConfigurationError
from gateway.learn.options import ALL_ROWS
from gateway.learn.preparing import former_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fitting_flags(parser, max_error=0.05)


def run(args: argparse.Namespace) -> int:
    check_flags(args, "calibrate")
    config = source_from(args, serving=False).load()
    settings = config.models[config.default_model]
    if settings.cascade:
        raise ConfigurationError(
            f"calibrate takes one model. For the cascade {config.default_model}, run fit."
        )
    if settings.backend == "none":
        raise ConfigurationError("calibrate needs a language model. With --backend none, run fit.")
    options = options_of(args, methods=["model"], model_rows=ALL_ROWS)
    other_names = cache(partial(former_names, options, args.out))
    run_fit(args, read_labelled(args, null_is_blank=True, other_names=other_names), options)
    return 0
