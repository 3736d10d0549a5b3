from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.forecast import plan
from gengap.cli.output import deliver


@click.command("extrapolate")
@click.argument("runs")
@click.option(
    "--metric", metavar="NAME", help="Such as accuracy, error_rate or loss. Default: as the column is named."
)
@click.option(
    "--to",
    multiple=True,
    metavar="N,N,...",
    callback=options.whole_numbers,
    help="Default: 2, 4, 8 and 16 times the largest run.",
)
@options.target_score
@plan
@click.option(
    "--unit", metavar="NAME", help="What the sizes count, such as steps. Default: as the column is named."
)
@click.option("--test-rows", type=int, help="How many rows each score was measured on.")
@click.option("--size-column", metavar="COLUMN", help="The numbers of training rows. Default: found by name.")
@click.option("--score-column", metavar="COLUMN", help="The scores on unseen rows. Default: found by name.")
@click.option("--train-column", metavar="COLUMN", help="The scores on training rows. Default: found by name.")
@click.option(
    "--curve-column", metavar="COLUMN", help="Tells several learners apart. Default: found by name."
)
@click.option(
    "--better", type=click.Choice(["higher", "lower"]), help="For a metric that gengap does not know."
)
@click.option(
    "--percent/--fractions", default=None, help="The scores' units. Default: per cent if any is above 1."
)
@options.level
@options.output
@options.dialect
def command(runs: str, **rest: Any) -> None:
    """Continue a learning curve, or find where a run overfits.

    RUNS is a table (CSV, JSON and others) with one row a training run: its number of training rows, its
    score on unseen rows, and if you have it its score on the training rows. Or it is the training log
    of Keras, Lightning, ultralytics or the Hugging Face Trainer.
    """
    deliver(lambda: gengap.extrapolate(runs, **rest))
