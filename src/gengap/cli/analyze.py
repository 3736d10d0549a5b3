from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.output import deliver


def _ridge(_context: click.Context, _parameter: click.Parameter, value: str) -> float | str:
    try:
        return value if value == "auto" else float(value)
    except ValueError:
        raise click.BadParameter(f"{value!r} is neither 'auto' nor a number.") from None


@click.command("analyze")
@click.argument("train")
@options.labels
@options.learner
@options.scoring
@options.model
@options.test
@click.option("--validation", metavar="FILE", help="Rows like the training ones that the model never saw.")
@click.option("--unlabelled", metavar="FILE", help="New rows without labels: say how their inputs differ.")
@click.option(
    "--ridge",
    default="auto",
    metavar="NUMBER",
    callback=_ridge,
    help="scikit-learn's alpha, or 1/C. Default: auto.",
)
@options.backtest
@click.option(
    "--bounds/--no-bounds",
    default=None,
    help="Add the bounds of certify. Default: with a test set, if quick.",
)
@options.fitting
@options.refitting
@options.output
@options.output_option("--no-examples", is_flag=True, help="Leave your images and texts out of the report.")
@options.running
@options.reading
def command(train: str, labels: str | None, test: str | None, test_labels: str | None, **rest: Any) -> None:
    """Measure and explain the generalization gap.

    TRAIN is a table (CSV, Parquet, JSON Lines, .xlsx), arrays (.npz, .npy, .safetensors, .pt, IDX),
    a folder or pattern of such files, or with --model a folder of images.
    Without --test, training rows are held out in turn.
    """
    sources = options.paired(train, labels), options.paired(test, test_labels)
    deliver(lambda: gengap.analyze(*sources, **rest))
