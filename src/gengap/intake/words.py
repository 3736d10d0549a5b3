"""Free text as TF-IDF features, where no model reads it."""

from dataclasses import replace

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.notes import decide
from gengap.rows.sparse import SparseRows
from gengap.samples.samples import Samples

MOST_TERMS = 16_000  # within ridge's limit
LONG_CORPUS = 1000  # texts; in more, a term that occurs once is not worth a column
SUGGESTED_MODEL = "hf:sentence-transformers/all-MiniLM-L6-v2"


class Words:
    """Words and pairs of words. The weights read no labels, so every refit shares them."""

    def __init__(self, texts: Array, name: str):
        from sklearn.feature_extraction.text import TfidfVectorizer

        least = 2 if len(texts) > LONG_CORPUS else 1
        self._counter = TfidfVectorizer(
            ngram_range=(1, 2), min_df=least, max_features=MOST_TERMS, sublinear_tf=True
        )
        try:
            self._training = texts, self._counter.fit_transform(texts)
        except ValueError as error:
            raise InputError(
                f"The texts of {name} have no words in common. Give a {option('model')}."
            ) from error

    def __call__(self, samples: Samples) -> Samples:
        """Turn the texts into word weights, which become the inputs if there are no others."""
        texts, known = self._training
        words = SparseRows(known if samples.texts is texts else self._counter.transform(samples.texts))
        if samples.inputs.is_numeric:
            return replace(samples, words=words, texts=None)
        note_words()
        return replace(samples, inputs=words, texts=None)


def note_words() -> None:
    wording = (
        "The texts are read as TF-IDF weights of their words. A model, such as {model}, often does better."
    )
    decide("tf-idf", wording, model=option("model", SUGGESTED_MODEL))
