"""Scores in the plain sentences that open a report."""

from dataclasses import dataclass

from gengap.errors import option
from gengap.learners.choice import title_of
from gengap.learners.tuned import Tuned
from gengap.metrics.intervals import Interval
from gengap.metrics.metric import Name
from gengap.metrics.table import METRICS, Metric
from gengap.report.wording import number, percent, span

SLIGHT = 0.2  # a gap under this share of the loss on unseen rows is little overfitting


def capital(text: str) -> str:
    """A function's name is kept as it is spelt."""
    if text.partition(" ")[0].endswith("()"):
        return text
    return text[:1].upper() + text[1:]


def subject(learner: str, backbone: str | None) -> str:
    title = title_of(learner)
    return title if backbone is None else f"{title} on the frozen features of {backbone}"


@dataclass(frozen=True)
class Scale:
    """How one metric is named and written."""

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
        """For a chart's axis."""
        return 100 if self.metric.percent and self.unit == 1 else 1

    @property
    def label(self) -> str:
        return capital(self.metric.title) + (", %" if self.metric.percent or self.unit > 1 else "")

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

    def gap(self, value: float, low: float, high: float) -> str:
        unit = " points" if self.metric.percent else ""
        return f"{self.difference(value)}{unit} ({span(low, high, self.difference)})"

    def named(self, score: float) -> str:
        """As in "an accuracy of 90.0%"."""
        vowel = self.metric.title.startswith(("a", "e", "F1", "R²", "RMSE", "IoU", "NDCG", "mAP"))
        return f"{'an' if vowel else 'a'} {self.metric.title} of {self(score)}{self._about}"

    def quality(
        self,
        who: str,
        score: float,
        around: Interval,
        baseline: float,
        level: float,
        unseen: str = "unseen rows",
    ) -> str:
        loss = self.metric.score
        relation = "against" if loss(score) < loss(baseline) else "which is no better than"
        interval = f"({level:.0%} interval {self.span(around.low, around.high)})"
        where = f"{interval} on {unseen}" if unseen.endswith(")") else f"on {unseen} {interval}"
        return (
            f"{capital(who)} has {self.named(score)} {where}, {relation} {self(baseline)} for "
            f"{self.metric.baseline_title}."
        )

    def overfitting(self, train: float, test: float, around: Interval) -> str:
        """`around` is the interval of the test score."""
        loss = self.metric.score
        low, high = (end - loss(train) for end in self.metric.scores(around.low, around.high))
        gap = loss(test) - loss(train)
        if low > 0:
            verdict = "It overfits" if gap > SLIGHT * loss(test) else "It overfits a little"
        elif high <= 2 * SLIGHT * loss(test) or not loss(test):
            verdict = "It overfits little, if at all"
        else:
            verdict = "It is not clear whether it overfits"
        return (
            f"{verdict}: on its own training rows it has {self(train)}, a gap of {self.gap(gap, low, high)}."
        )

    def constant(self, baseline: float) -> str:
        return f"{capital(self.metric.baseline_title)} has {self.named(baseline)}."

    def tuned(self, found: Tuned | None, who: str = "it") -> list[str]:
        if found is None:
            return []
        around = self.span(found.interval.low, found.interval.high)
        threshold = float(f"{found.threshold:.2g}")
        return [
            f"The threshold holds {who} back: at one tuned inside the folds it has "
            f"{self.named(found.score)} ({around}), with a precision of {found.precision:.3f}. "
            f"{option('threshold', threshold)} sets that."
        ]
