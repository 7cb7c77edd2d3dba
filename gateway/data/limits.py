"""How much a file may hold."""

from dataclasses import dataclass

from gateway.data.errors import FileError

# A System One body is at most this, so a longer row can't be asked about.
MAX_ROW_CHARACTERS = 32 << 20


@dataclass(frozen=True)
class Limits:
    """`batch` streams its rows, so by default there may be any number of them."""

    row_characters: int = MAX_ROW_CHARACTERS
    rows: int | None = None
    # Of all rows together. For a text file, its bytes count too, since they are known at once.
    characters: int | None = None
    # Of a workbook once it is inflated, since its texts are held in memory.
    workbook_bytes: int = 1 << 30

    def row_too_long(self, name: str, line: int) -> FileError:
        reason = f"this row is over the limit of {self.row_characters:,} characters."
        return FileError(name, f"{reason} Shorten it, or close the quote or bracket that it opens.", line)

    def check_total(self, name: str, rows: int, characters: int) -> None:
        if self.rows is not None and rows > self.rows:
            limit = f"{self.rows:,} rows"
        elif self.characters is not None and characters > self.characters:
            limit = f"{self.characters / (1 << 20):,g} MiB"
        else:
            return
        raise FileError(
            name, f"it is over the limit of {limit} for labelled rows. Use a random sample of it."
        )


# For `fit`, `calibrate` and `eval`, which hold every row in memory.
LABELLED = Limits(rows=500_000, characters=1 << 30)
