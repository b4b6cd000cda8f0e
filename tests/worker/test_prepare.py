import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from suite.worker.prepare import MOST_LEVELS, Prepare


def table(seed, rows=200):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    numbers = random.normal(size=(rows, 4)) * [1, 10, 1e4, 1e-3] + labels[:, None] * random.random(4)
    values = np.column_stack([numbers, random.integers(2, size=rows), (labels + random.integers(3, size=rows)) % 5])
    return np.where(random.random(values.shape) < 0.1, np.nan, values), labels


@pytest.mark.parametrize("keep", [None, 1, 4])
@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_a_scikit_learn_pipeline(seed, keep):
    values, labels = table(seed)
    encoder = OneHotEncoder(drop="if_binary", sparse_output=False)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), [0, 1, 2, 3]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), encoder), [4, 5]),
    )
    oracle = make_pipeline(columns, SelectKBest(k=keep or "all")).fit(values[:150], labels[:150])
    ours = Prepare((4, 5), keep=keep).fit(values[:150], labels[:150])
    np.testing.assert_allclose(ours.transform(values[150:]), oracle.transform(values[150:]), atol=1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_a_column_does_not_matter(unit):
    values, labels = table(0)
    np.testing.assert_allclose(*(Prepare().fit_transform(values * each, labels) for each in (1, unit)), atol=1e-9)


def test_many_categories_give_few_columns():
    codes = (np.arange(5000) % 1000).astype(float)[:, None]
    assert Prepare((0,)).fit_transform(codes, np.arange(5000) % 2).shape == (5000, MOST_LEVELS)


def test_columns_that_are_constant_or_empty_in_training_stay_finite():
    train = np.array([[0.1, np.nan, np.nan]] * 7)
    prepared = Prepare((2,)).fit(train, np.arange(7) % 2).transform(np.array([[0.2, 3.0, 1.0]]))
    np.testing.assert_allclose(prepared, [[0.1, 3.0]])


def words_of(texts, topics):
    counts = CountVectorizer().fit_transform(texts)
    return {"counts": counts.data, "words": counts.indices, "starts": counts.indptr, "topics": topics}


def sentences(rows):
    random = np.random.default_rng(0)
    return [" ".join(f"w{word}" for word in random.zipf(1.5, 8) % 12) for _ in range(rows)]


def test_text_is_tf_idf_reduced_on_the_training_rows():
    texts = [*sentences(99), "w1 w2 unseen unseen"]
    codes = np.arange(100.0)[:, None]
    ours = Prepare(texts={0: words_of(texts, 3)}).fit(codes[:80], np.arange(80) % 2).transform(codes[80:])
    oracle = make_pipeline(
        TfidfVectorizer(min_df=2, sublinear_tf=True),
        TruncatedSVD(3, algorithm="arpack"),
        StandardScaler(with_std=False),
    )
    spread = np.sqrt(oracle.fit_transform(texts[:80]).var(axis=0).mean())
    np.testing.assert_allclose(np.abs(ours), np.abs(oracle.transform(texts[80:]) / spread), atol=1e-6)


@pytest.mark.parametrize("rows", [1, 3, 50])
def test_text_keeps_its_width_however_few_the_rows(rows):
    values = np.column_stack([np.arange(50.0), np.arange(50.0)])
    values[2, 0] = np.nan
    prepared = Prepare(texts={0: words_of(sentences(50), 6)}).fit(values[:rows], np.arange(rows) % 2).transform(values)
    assert prepared.shape == (50, 7)
    assert np.isfinite(prepared).all()


def test_the_best_topics_can_be_kept():
    codes, labels = np.arange(100.0)[:, None], np.array(["w3" in text for text in sentences(100)], dtype=int)
    texts = {0: words_of(sentences(100), 6)}
    expected = SelectKBest(k=2).fit_transform(Prepare(texts=texts).fit_transform(codes, labels), labels)
    np.testing.assert_allclose(Prepare(keep=2, texts=texts).fit_transform(codes, labels), expected)
