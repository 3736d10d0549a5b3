"""Options that several commands share."""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import click

from gengap.cli.output import Output

Decorator = Callable[[Any], Any]


def combine(*decorators: Decorator) -> Decorator:
    """Make one decorator of several options, which --help lists in this order."""

    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def paired(inputs: str | None, labels: str | None) -> Any:
    """Return a source, with its labels if they are in a file of their own."""
    if labels and not inputs:
        raise click.UsageError("A file of labels needs its inputs too: give --test with --test-labels.")
    return (inputs, labels) if labels else inputs


def whole_numbers(
    _context: click.Context, _parameter: click.Parameter, value: str | tuple[str, ...] | None
) -> list[int] | None:
    """Read lists such as 4000,16000 or 3x32x32, in an option that may be repeated."""
    words = re.findall(r"[^,x\s()]+", value if isinstance(value, str) else " ".join(value or ()))
    try:
        numbers = [Fraction(word) for word in words]
    except (ValueError, ZeroDivisionError):
        numbers = [Fraction(1, 2)]
    if any(number.denominator > 1 for number in numbers):
        raise click.BadParameter("give whole numbers, separated by commas.")
    return [int(number) for number in numbers] or None


def _fraction(text: str) -> float:
    try:
        return float(Fraction(text))
    except (ValueError, ZeroDivisionError):
        raise click.BadParameter("give a number, such as 0.5 or 1/255.") from None


def _one_or_several(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> Any:
    return values[0] if len(values) == 1 else values or None


labels = click.option("--labels", metavar="FILE", help="The labels, if they are in a file of their own.")
test = combine(
    click.option("--test", metavar="TEST", help="Held-out data."),
    click.option(
        "--test-labels", metavar="FILE", help="The test labels, if they are in a file of their own."
    ),
)
task = click.option(
    "--task",
    type=click.Choice(["auto", "regression", "classification"]),
    default="auto",
    help="Default: auto.",
)
standardize = click.option("--standardize", is_flag=True, help="Scale each feature to unit variance first.")
level = click.option("--level", type=float, default=0.9, show_default=True, help="Coverage of the intervals.")
seed = click.option("--seed", type=int, default=0, show_default=True, help="Seed of the random draws.")
fitting = combine(task, standardize, level, seed)
backtest = click.option("--backtest", is_flag=True, help="Check the forecast from an eighth of the rows.")
target_score = click.option(
    "--target-score", type=float, help="Say how many labels reach this value of the metric."
)
dialect = combine(
    click.option("--delimiter", metavar="CHARACTER", help="Default: detected."),
    click.option("--decimal", type=click.Choice([".", ","]), help="Decimal mark. Default: detected."),
    click.option("--encoding", metavar="NAME", help="Text encoding. Default: detected."),
    click.option("--header/--no-header", default=None, help="Whether columns are named. Default: detected."),
    click.option(
        "--dates", type=click.Choice(["dmy", "mdy"]), help="The order in 01/02/2024. Default: detected."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--trust", is_flag=True, help="Allow unpickling, which can run any code."),
)
reading = combine(
    click.option(
        "--target", multiple=True, metavar="COLUMN", help="Column or array to predict. May be repeated."
    ),
    click.option("--text", metavar="COLUMN", help="The column that a text model reads."),
    click.option("--features", metavar="KEY", help="The array of inputs, in an archive with several."),
    click.option(
        "--groups",
        multiple=True,
        metavar="COLUMN",
        callback=_one_or_several,
        help="Column, array or file whose equal values are held out together. May be repeated.",
    ),
    click.option("--time", metavar="COLUMN", help="Column, array or file that says when each row came."),
    click.option(
        "--horizon",
        metavar="LENGTH",
        help="The next period: a duration such as 30D, or a number of rows. Default: a fifth of the span.",
    ),
    click.option(
        "--split",
        type=click.Choice(["auto", "random", "time", "groups", "blocks"]),
        help="Which rows count as unseen. Default: auto, which follows the data.",
    ),
    click.option("--key", multiple=True, metavar="COLUMN", help="Pairs the rows with a file of labels."),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Column to leave out. May be repeated."),
    click.option(
        "--missing",
        type=click.Choice(["refuse", "drop", "mean"]),
        help="Default: rows with no label are left out, and the learner gets missing values.",
    ),
    click.option(
        "--copies",
        type=click.Choice(["auto", "together", "separate"]),
        help="Whether equal rows are copies, held out together, or separate samples. Default: auto.",
    ),
    dialect,
)
MODEL_HELP = "timm:NAME, hf:NAME, FILE.onnx, or FILE.py:FUNCTION."
model = click.option("--model", metavar="MODEL", help=MODEL_HELP)
weights = click.option("--weights", metavar="FILE", help="Safetensors or a state dict, for FILE.py:FUNCTION.")
model_inputs = combine(
    click.option("--input-shape", metavar="C,H,W", callback=whole_numbers, help="The shape of one sample."),
    click.option(
        "--input-scale", metavar="NUMBER", type=_fraction, help="Multiply inputs by it, such as 1/255."
    ),
    click.option(
        "--outputs", type=click.Choice(["auto", "logits", "probabilities", "scores"]), help="Default: auto."
    ),
)
running = combine(
    weights,
    click.option("--layer", metavar="NAME", help="Use this layer's output as the features."),
    click.option("--device", metavar="NAME", help="cpu, cuda or mps. Default: the best present."),
    click.option("--batch-size", type=int, help="Samples in one forward pass."),
    model_inputs,
    click.option(
        "--classes", metavar="A,B,...", type=lambda text: text.split(","), help="The class of each output."
    ),
    click.option("--prompt", metavar="TEXT", help="Goes before each text, such as 'query: '."),
    click.option(
        "--remote-code",
        is_flag=True,
        default=None,
        help="Let a hub repository run its own code, which can do anything.",
    ),
)
workers = combine(
    click.option("--workers", type=int, help="Processes on this machine to spread the work over."),
    click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to use instead."),
)
LEARNER_HELP = (
    "auto, ridge, logistic, boosting, or FILE.py:OBJECT for an estimator, a Pipeline or a function train(X, "
    "y)."
)
learner = click.option("--learner", metavar="LEARNER", help=f"{LEARNER_HELP} Default: auto.")
scoring = combine(
    click.option(
        "--metric",
        metavar="NAME",
        help="Such as f1, recall, roc_auc, log_loss, rmse or r2; a scorer's name in scikit-learn; or "
        "FILE.py:OBJECT. Default: accuracy for classes, squared_error for numbers.",
    ),
    click.option("--positive", metavar="CLASS", help="The class of --threshold, and of metrics such as f1."),
    click.option("--threshold", type=float, help="The least probability at which that class is chosen."),
    click.option(
        "--sample-weight",
        metavar="COLUMN",
        help="Column, array or file of weights, for the fits and the scores.",
    ),
)
refitting = combine(
    click.option(
        "--time-budget", type=float, metavar="SECONDS", help="For the refits. Default: make them all."
    ),
    click.option(
        "--out", metavar="FOLDER", help="Keep each finished refit there, so that a killed run resumes."
    ),
    workers,
)
auditing = combine(
    click.option("--level", type=float, default=0.95, show_default=True, help="Confidence of the bounds."),
    click.option("--target-score", type=float, help="Say whether this value of the metric is certified."),
    click.option(
        "--metric",
        metavar="NAME",
        help="Such as f1, roc_auc or absolute_error. Default: accuracy, or for numbers squared_error.",
    ),
    click.option("--loss-range", type=float, help="The largest loss that a row can have."),
    click.option(
        "--quantile", type=float, default=0.9, show_default=True, help="Of the absolute error, for numbers."
    ),
)


def _remember(context: click.Context, parameter: click.Parameter, value: object) -> None:
    setattr(context.ensure_object(Output), str(parameter.name), value)


# These reach `deliver` through the context, so no command has to pass them on.
output_option = partial(click.option, expose_value=False, callback=_remember)
printing = combine(
    output_option("--details", is_flag=True, help="Print every table and note, and not only the answer."),
    output_option("--json", "as_json", is_flag=True, help="Print only JSON."),
)
output = combine(
    printing, output_option("--report", metavar="FILE.html", help="Write one self-contained page.")
)
