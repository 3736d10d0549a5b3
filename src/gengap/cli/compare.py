from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.output import deliver


@click.command("compare")
@click.argument("candidates", nargs=-1, required=True)
@options.labels
@click.option("--budget", type=int, metavar="ROWS", help="Total labelled rows. Default: 16 times the pilot.")
@options.fitting
@options.output
@options.reading
def command(
    candidates: tuple[str, ...], labels: str | None, as_json: bool, report: str | None, **rest: Any
) -> None:
    """Rank feature sets at a future labelling budget.

    CANDIDATES are files of features for the same labelled rows, in the same order.
    """
    deliver(lambda: gengap.compare(candidates, labels, **rest), as_json, report)
