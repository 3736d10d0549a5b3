"""Scores in the plain sentences that open a report."""

from dataclasses import dataclass

from gengap.errors import option
from gengap.learners.choice import title_of
from gengap.learners.tuned import Tuned
from gengap.metrics.intervals import Interval
from gengap.metrics.metric import Name
from gengap.metrics.table import METRICS, Metric
from gengap.report.document import Shortenable
from gengap.report.wording import capital, number, percent, span, with_article

SLIGHT = 0.2  # a gap under this share of the loss on unseen rows is little overfitting


def subject(learner: str, backbone: str | None) -> str:
    """Name what was trained, within a sentence."""
    title = title_of(learner)
    return title if backbone is None else f"{title} on the frozen features of {backbone}"


@dataclass(frozen=True)
class Scale:
    """How one metric is named and written. Calling it writes a score."""

    metric: Metric
    positive: str | None = None
    unit: int = 1  # 100 where the scores themselves are in per cent

    @classmethod
    def of(cls, name: str, positive: str | None = None) -> "Scale":
        return cls(name.written if isinstance(name, Name) else METRICS[name], positive)

    @property
    def _about(self) -> str:
        about = "" if self.positive is None else f" for class {self.positive!r}"
        threshold = self.metric.threshold
        return about if threshold is None else f"{about} at a threshold of {threshold.value:g}"

    @property
    def title(self) -> str:
        return self.metric.title + self._about

    @property
    def factor(self) -> int:
        """What scores are multiplied by on a chart."""
        return 100 if self.metric.percent and self.unit == 1 else 1

    @property
    def label(self) -> str:
        return capital(self.metric.title) + (", %" if self.metric.percent or self.unit > 1 else "")

    @property
    def direction(self) -> str:
        return "higher is better" if self.metric.rises else "lower is better"

    def __call__(self, score: float) -> str:
        if self.metric.percent or self.unit > 1:
            return percent(score / self.unit)
        return f"{score:z.3f}" if self.metric.rises and abs(score) < 100 else number(score)

    def span(self, low: float, high: float) -> str:
        return span(low, high, self)

    def with_span(self, score: float, low: float, high: float) -> str:
        return f"{self(score)} ({self.span(low, high)})"

    def difference(self, value: float) -> str:
        return f"{100 * value:z.1f}" if self.metric.percent else self(value)

    def amount(self, value: float) -> str:
        """Write a difference with its unit, as in "3.0 points"."""
        return self.difference(value) + (" points" if self.metric.percent else "")

    def gap(self, value: float, low: float, high: float) -> str:
        return f"{self.amount(value)} ({span(low, high, self.difference)})"

    def named(self, score: float) -> str:
        """Write a score as in "an accuracy of 90.0%"."""
        return f"{with_article(self.metric.title)} of {self(score)}{self._about}"

    def quality(
        self, who: str, score: float, around: Interval, baseline: float, level: float, unseen: str
    ) -> str:
        """Say how good it is and on which rows, beside a constant answer."""
        loss = self.metric.score
        relation = "against" if loss(score) < loss(baseline) else "which is no better than"
        interval = f"({level:.0%} interval {self.span(around.low, around.high)})"
        where = f"{interval} on {unseen}" if unseen.endswith(")") else f"on {unseen} {interval}"
        return (
            f"{capital(who)} has {self.named(score)} {where}, {relation} {self(baseline)} for "
            f"{self.metric.baseline_title}."
        )

    def overfitting(self, train: float, test: float, gap: float, low: float, high: float) -> str:
        """Say whether it overfits, from its two scores and the gap. The caller ends the sentence."""
        loss = abs(self.metric.score(test))
        if low > 0:
            verdict = "It overfits" if gap > SLIGHT * loss else "It overfits a little"
        elif high <= 2 * SLIGHT * loss or not loss:
            verdict = "It overfits little, if at all"
        else:
            verdict = "It is not clear whether it overfits"
        return (
            f"{verdict}: on its own training rows it has {self(train)}, a gap of {self.gap(gap, low, high)}"
        )

    def tuned(self, found: Tuned | None, who: str = "it") -> list[str]:
        """Say what another threshold would score, where that is clearly better."""
        if found is None:
            return []
        around = self.span(found.interval.low, found.interval.high)
        setting = option("threshold", float(f"{found.threshold:.2g}"))
        text = (
            f"The threshold holds {who} back: at one tuned inside the folds it has "
            f"{self.named(found.score)} ({around}), with a precision of {found.precision:.3f}. "
            f"{setting} sets that."
        )
        return [Shortenable(text, f"With {setting}, {who} has {self(found.score)}.")]
