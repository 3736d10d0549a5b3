from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.output import deliver


@click.command("audit")
@click.argument("predictions")
@click.option("--target", metavar="COLUMN", help="The true labels. Default: found by name.")
@click.option("--predicted", metavar="COLUMN", help="The model's answers. Default: found by name.")
@click.option("--by", multiple=True, metavar="COLUMN", help="Bound each of its slices. May be repeated.")
@click.option("--groups", metavar="COLUMN", help="Rows with equal values belong together.")
@options.auditing
@options.task
@options.output
@options.dialect
def command(predictions: str, as_json: bool, report: str | None, **rest: Any) -> None:
    """Bound any model's error from its predictions.

    PREDICTIONS is a table with one row a held-out sample: its true label, and what the model answered.
    """
    deliver(lambda: gengap.audit(predictions, **rest), as_json, report)
