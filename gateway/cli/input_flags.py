"""The flags of every command that reads rows. The reader's messages name them."""

import argparse
from pathlib import Path

from gateway.cli.number_types import whole_number
from gateway.core.errors import ConfigurationError
from gateway.data import FORMATS, ReadOptions
from gateway.jobs.media_columns import MediaColumns


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input", "Needed only when a message asks for one.")
    group.add_argument("--format", dest="input_format", choices=FORMATS, help="the input's format")
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet, by its name or its place from 1")
    group.add_argument("--encoding", help="such as cp1251, gbk or shift_jis")
    group.add_argument("--delimiter", type=_delimiter, metavar="CHARACTER", help="one character, or tab")
    group.add_argument(
        "--header-line", type=whole_number(0), metavar="N", help="from 1; 0 if there is no header"
    )
    group.add_argument("--quotes", choices=("yes", "no"), help="whether quotation marks enclose cells")


def read_options(args: argparse.Namespace) -> ReadOptions:
    quotes = None if args.quotes is None else args.quotes == "yes"
    return ReadOptions(args.input_format, args.encoding, args.delimiter, args.header_line, quotes, args.sheet)


def add_media_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("images and recordings", "Each of these may be repeated.")
    for kind, what in (("audio", "recordings"), ("image", "images")):
        group.add_argument(
            f"--{kind}-column",
            action="append",
            default=[],
            metavar="COLUMN",
            help=f"holds the paths of {what}",
        )
    group.add_argument(
        "--media-folder", action="append", default=[], type=Path, metavar="FOLDER",
        help="paths must stay inside one, and relative ones start from the first (default: FILE's folder)",
    )  # fmt: skip


def media_columns(args: argparse.Namespace) -> MediaColumns:
    media = MediaColumns(args.image_column, args.audio_column, args.media_folder)
    if args.media_folder and not media:
        raise ConfigurationError("--media-folder needs --audio-column or --image-column.")
    return media


def _delimiter(text: str) -> str:
    character = "\t" if text in ("tab", "\\t") else text
    if len(character) != 1 or character in '"\r\n':
        raise argparse.ArgumentTypeError("must be one character other than a quote, or tab")
    return character
