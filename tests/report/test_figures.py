from gengap.report import figures
from gengap.report.document import Chart


def test_dollar_signs_in_a_chart_are_text():
    name = r"from $5 to 10% of $\x"  # as mathematics, it would not parse
    chart = Chart([lambda axes: axes.set_title(name)], "Costs")
    assert name in figures.svg(chart)  # in the comment beside its outlines
