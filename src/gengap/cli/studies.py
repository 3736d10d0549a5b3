"""What `reproduce` and `sweep` share."""

from typing import TYPE_CHECKING, Any

import click

from gengap.cli import options
from gengap.cli.output import deliver

if TYPE_CHECKING:
    from gengap.results import Result

study_options = options.combine(
    click.option("--data", metavar="DIR", help="The folder of MNIST's IDX files. Default: download them."),
    click.option("--device", default="cpu", metavar="NAME", help="cpu, cuda or mps. Default: cpu."),
    options.workers,
    click.option("--dry-run", is_flag=True, help="Count the runs, and estimate their time."),
    options.printing,
)


def deliver_study(dry_run: bool, **settings: Any) -> None:
    from gengap.experiments import study
    from gengap.report.study import publish

    def job() -> "Result":
        request = study.Request(**settings)
        if dry_run:
            return study.dry_run(request)
        result = study.conduct(request)
        publish(result)
        return result

    deliver(job)
