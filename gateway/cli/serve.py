"""systemone-gateway serve"""

import argparse
from dataclasses import replace

from gateway.cli.flags import ALL_GROUPS, add_setting_flags, source_from
from gateway.config.sources import UNNAMED, ConfigSource
from gateway.core.errors import ConfigurationError
from gateway.http.runner import serve

_EXAMPLE_UPSTREAM = "http://127.0.0.1:8010"
_EXAMPLE_MODEL = "dgemma"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_setting_flags(parser, ALL_GROUPS)
    for retired in ("--tls-port", "--cert-dir"):
        parser.add_argument(retired, help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    if args.tls_port not in (None, "0") or args.cert_dir:
        raise ConfigurationError(
            "--tls-port and --cert-dir are not supported: this gateway makes no certificates. "
            "Pass --tls-cert and --tls-key, and --port then speaks TLS."
        )
    serve(with_example_defaults(source_from(args)))
    return 0


def with_example_defaults(source: ConfigSource) -> ConfigSource:
    """The example gateway has a default upstream. Its users must not get the embedded engine by surprise."""
    settings = source.load().models.get(UNNAMED)
    if settings is None or not settings.compat:
        return source
    names_local_model = settings.model not in (None, _EXAMPLE_MODEL) and settings.backend == "auto"
    if settings.tokenizer or not names_local_model:
        return replace(source, defaults={"upstream": _EXAMPLE_UPSTREAM})
    return source
