from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.output import deliver


@click.command("compare")
@click.argument("candidates", nargs=-1, required=True)
@options.labels
@click.option(
    "--learner",
    "learners",
    multiple=True,
    metavar="LEARNER",
    help=f"{options.LEARNER_HELP} Repeat it to compare learners. LEARNER@MODEL gives one a model of its own.",
)
@options.scoring
@click.option(
    "--model", "models", multiple=True, metavar="MODEL", help="Repeat it to compare models on one data set."
)
@click.option("--budget", type=int, metavar="ROWS", help="Total labelled rows. Default: 16 times the pilot.")
@options.fitting
@options.refitting
@options.output
@options.running
@options.reading
def command(
    candidates: tuple[str, ...],
    learners: tuple[str, ...],
    models: tuple[str, ...],
    labels: str | None,
    **rest: Any,
) -> None:
    """Rank learners or feature sets at a future labelling budget.

    CANDIDATES are files of features for the same labelled rows, in the same order; or one data set,
    with several --learner or --model options.
    """
    if len(models) > 1 and len(candidates) > 1:
        raise click.UsageError("Give several models or several files, not both.")
    data, model = (candidates[0], models) if len(models) > 1 else (candidates, next(iter(models), None))
    deliver(
        lambda: gengap.compare(
            data, labels, learners=list(dict.fromkeys(learners)) or None, model=model, **rest
        )
    )
