"""`train` gives the model that its estimator would."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmaxent as fm
from fastmaxent.cli import fit_options, trainers
from tests.cli import samples

_rng = np.random.default_rng(0)
X = np.abs(_rng.normal(size=(60, 3))).round(2)
Y = (X + _rng.normal(size=X.shape) / 2).argmax(axis=1)
FRAME = pd.DataFrame(X, columns=list("abc"))
QIDS, CHOSEN = np.arange(60) % 15, (Y == 0).astype(int)
INF = float("inf")
Logistic = fm.LogisticRegression


@pytest.fixture(autouse=True)
def data(run):
    fm.write_svmlight("data.svm", X, Y)
    fm.write_svmlight("qids.svm", X, CHOSEN, qid=QIDS)
    samples.table("data.csv", **FRAME, label=Y)


def assert_saved(estimator, X=X):
    model = fm.load("m")
    assert (model.link, model.training["estimator"]) == (
        estimator.model_.link,
        type(estimator).__name__,
    )
    assert model.scores(X) == pytest.approx(estimator.model_.scores(X), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("--multiclass ovo", Logistic(multiclass="ovo")),
        ("--grouped --l1-ratio 1", Logistic(grouped=True, l1_ratio=1)),
        ("--p-norm 1.5", Logistic(p_norm=1.5)),
        ("--max-nonzero 2", Logistic(max_nonzero=2)),
        ("--penalty-factor 0=9 --penalty-factor 2=0", Logistic(penalty_factor={0: 9, 2: 0})),
        ("--bounds 0,", Logistic(bounds=(0, None))),
        ("--bounds 1=-0.1,0.2", Logistic(bounds=({1: -0.1}, {1: 0.2}))),
        ("--cv 3 --l1-ratio 1", fm.LogisticRegressionCV(cv=3, l1_ratios=1)),
        (
            "--cv 3 --Cs 0.1,3 --l1-ratios 0,1 --scoring accuracy --one-standard-error",
            fm.LogisticRegressionCV(
                [0.1, 3], cv=3, l1_ratios=[0, 1], scoring="accuracy", one_standard_error=True
            ),
        ),
        ("--model svm", fm.LinearSVM()),
        ("--model svm --loss hinge --multiclass ovo", fm.LinearSVM(loss="hinge", multiclass="ovo")),
        ("--model kernel-logistic --gamma 2", fm.KernelLogisticRegression(gamma=2)),
        (
            "--model kernel-svm --kernel polynomial --degree 2 --coef0 3 --landmarks 5",
            fm.KernelSVM(kernel="polynomial", degree=2, coef0=3, landmarks=5),
        ),
        ("--model perceptron --no-average --max-iter 3", fm.Perceptron(average=False, max_iter=3)),
        (
            "--model least-squares --class-weight 1=3",
            fm.LeastSquaresClassifier(class_weight={1: 3}),
        ),
        ("--model discriminant --shrinkage auto", fm.LinearDiscriminant("auto")),
        ("--model naive-bayes --alpha 0.1", fm.NaiveBayes(alpha=0.1)),
        (
            "--model naive-bayes --kind bernoulli --threshold 1",
            fm.NaiveBayes("bernoulli", threshold=1),
        ),
    ],
)
def test_options(run, options, estimator):
    assert run(f"train data.svm -o m {options}").rows[0][0] == "m: 60 rows"
    assert_saved(estimator.fit(X, Y))


@pytest.mark.parametrize("name", fit_options.MODELS)
def test_features_and_weights(run, name):
    weights = 1 + np.arange(60) % 3
    samples.table("texts.csv", text=samples.TEXTS, label=samples.NAMES, w=weights)
    assert not run(f"train texts.csv -o m --model {name} --ngrams 2 --weight w").err
    estimator = getattr(fm, fit_options.MODELS[name])(features=fm.TextFeatures(ngrams=2))
    assert_saved(estimator.fit(samples.TEXTS, samples.NAMES, weights), samples.TEXTS)
    samples.table("mixed.csv", colour=samples.COLOURS, a=X[:, 0], label=samples.NAMES)
    assert not run(f"train mixed.csv -o m --model {name}").err
    assert run("evaluate m mixed.csv --json").json["accuracy"] > 0.55


def test_every_parameter_has_an_option():
    others = {"features", "n_jobs", "verbose", "callback", "warm_start", "feature_function"}
    for name in *fit_options.MODELS.values(), "ConditionalMaxent", "LogisticRegressionCV":
        defaults = getattr(fm, name)().get_params()
        assert defaults.keys() - others <= set(fit_options.NAMES)
        assert defaults.keys() - others == set(trainers.DIRECT.get(name, defaults)) - others
        assert trainers.DEFAULTS.get(name, {}).items() <= defaults.items()


def test_features_are_named_as_in_the_file(run):
    expected = Logistic(penalty_factor={1: 50}).fit(X, Y)
    fm.write_svmlight("one.svm", X, Y, zero_based=False)
    run("train one.svm -o m --no-zero-based --penalty-factor 2=50")
    assert_saved(expected)
    run("train data.csv -o m --penalty-factor b=1e12")
    assert np.abs(fm.load("m").coef).max(axis=0).round(6).nonzero()[0].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--kernel linear", "--kernel does not apply to --model logistic"),
        ("--model svm --grouped", "--grouped does not apply to --model svm"),
        ("--model naive-bayes -C 2", "-C does not apply to --model naive-bayes"),
        ("--model svm --cv 5", "--cv does not apply to --model svm"),
        ("--model svm --online", "--online does not apply to --model svm"),
        ("--model svm --multiclass softmax", "multiclass must be one of"),
        ("--model kernel-svm --degree 2", "--degree needs --kernel polynomial"),
        ("--model kernel-svm --kernel linear --gamma 2", "--gamma does not apply"),
        ("--model kernel-svm -C 0", "C must be a positive number"),
        ("--cv 5 -C 2", "-C does not apply to --cv"),
        ("--cv 1", "--cv must be at least 2"),
        ("--cv 5 --online", "--cv does not apply to --online"),
        ("--scoring f1", "--scoring needs --cv"),
        ("--robust", "--robust needs --summary"),
        ("--summary --level 95", "not between 0 and 1"),
        ("--summary --multiclass ovr", "--summary does not apply to --multiclass ovr"),
        ("--multilabel --cv 5", "--cv does not apply to --multilabel"),
        ("--candidates --class-weight balanced", "--class-weight does not apply to --candidates"),
        ("--group id", "--group needs --candidates"),
        ("--bounds 0", "'0' is not [NAME=]LOW,HIGH"),
    ],
)
def test_refusals_come_before_the_data(run, options, message):
    assert message in run(f"train absent -o m {options}").error


@pytest.mark.parametrize("model", ["svm", "kernel-logistic"])
def test_a_short_fit_warns_once(run, model):
    (line,) = run(f"train data.svm -o m --model {model} --max-iter 1 --tol 0").err.splitlines()
    assert line.startswith("fastmaxent: warning: the fit reached --max-iter")


def test_summary(run):
    out = run("train data.svm -o m -C inf --summary --robust --level 0.9 --reference 2").out
    expected = Logistic(INF).fit(X, Y).summary(X, Y, robust=True, level=0.9, reference=2)
    assert out.endswith(f"\n{expected}\n")
    out = run("train data.svm -o m --cv 3 --summary").out
    C = fm.load("m").training["C"]
    assert f"C {C:.4g}" in out
    assert out.endswith(f"\n{Logistic(C).fit(X, Y).summary(X, Y)}\n")


@pytest.mark.parametrize("name", ["sets.svm", "sets.jsonl", "sets.ft"])
def test_several_labels(run, name):
    sets = [np.flatnonzero(row > 0.7).tolist() for row in X]
    rows = {"sets.svm": X, "sets.jsonl": samples.DICTS, "sets.ft": samples.TEXTS}[name]
    fm.write_svmlight("sets.svm", X, sets, multilabel=True)
    samples.table("sets.jsonl", **pd.DataFrame(samples.DICTS), label=pd.Series(sets))
    marks = ("".join(f"__label__{label} " for label in own) for own in sets)
    samples.write("sets.ft", map(str.__add__, marks, samples.TEXTS))
    assert "3 labels" in run(f"train {name} -o m --multilabel --class-weight 1=2").out
    expected = Logistic(class_weight={1: 2}).fit(rows, sets)
    assert_saved(expected, rows)
    micro = fm.evaluate(expected, rows, sets).to_dict()["micro"]
    assert run(f"evaluate m {name} --json").json["micro"] == pytest.approx(micro)
    assert len(run(f"predict m {name}").rows) == 61
    first = Path(name).read_text().splitlines()[list(map(len, sets)).index(2)]
    samples.write(name, [first])
    assert run(f"train {name} -o m").error.endswith("see --multilabel")


def test_lists_of_0_and_1_are_labels(run):
    samples.write("pairs.svm", ["0,1 0:1", "0,1 1:1"])
    run("train pairs.svm -o m --multilabel")
    assert run("predict m pairs.svm").rows[1:] == [["0 1"]] * 2
    assert run("predict m - --format csv", b"a,b\n1,0\n").rows[1:] == [["0 1"]]


def test_candidates(run):
    result = run("train qids.svm -o m --candidates -C inf --summary")
    expected = fm.ConditionalMaxent(INF).fit(X, CHOSEN, QIDS)
    assert_saved(expected)
    assert "15 groups" in result.out
    assert result.out.endswith(f"\n{expected.summary(X, CHOSEN, QIDS)}\n")
    assert f"here {expected.n_skipped_}," in result.err
    run("train qids.svm -o m --candidates --cv 3")
    assert_saved(fm.ConditionalMaxentCV(cv=3).fit(X, CHOSEN, QIDS))


def test_each_file_has_its_own_groups(run):
    fm.write_svmlight("more.svm", X[::-1], CHOSEN, qid=QIDS)
    run("train qids.svm more.svm -o m --candidates")
    both = np.vstack([X, X[::-1]]), np.tile(CHOSEN, 2), np.append(QIDS, QIDS + 15)
    assert_saved(fm.ConditionalMaxent().fit(*both))
    assert run("evaluate m qids.svm more.svm --candidates --json").json["n_groups"] == 30


@pytest.mark.parametrize("name", ["trips.csv", "trips.jsonl"])
def test_candidates_in_columns(run, name):
    trips, weights = [f"t{qid}" for qid in QIDS], 1 + QIDS % 2
    samples.table(name, **FRAME, trip=trips, label=CHOSEN == 1, w=weights, id=range(60))
    run(f"train {name} -o m --candidates --group trip --weight w --ignore id -C inf --tol 1e-10")
    expected = fm.ConditionalMaxent(INF, tol=1e-10).fit(X, CHOSEN, QIDS, sample_weight=weights)
    result = run(f"predict m {name} --proba --keep id")
    assert result.rows[0] == ["id", "trip", "prediction", "p"]
    assert [row[:2] for row in result.rows[1:]] == [[str(n), t] for n, t in enumerate(trips)]
    assert result.probabilities[:, 0] == pytest.approx(expected.predict_proba(X, QIDS), abs=1e-4)
    accuracy = expected.score(X, CHOSEN, QIDS, sample_weight=weights)
    assert run(f"evaluate m {name} --weight w --json").json["accuracy"] == pytest.approx(accuracy)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.svm", "1 qid:1 0:1\n0 0:2", "a.svm:2: the row has no qid"),
        ("a.svm", "1 qid:1 0:1\n-1 qid:1 0:2", "a.svm:2: the label '-1' is not a number from 0"),
        ("a.csv", "x,label\n1,1", "no column 'qid'; name the candidates' groups with --group"),
        ("a.csv", "x,qid,label\n1,a,1\n2,,0", "a.csv:3: the row has no group"),
        ("a.csv", "x,qid,label\n1,a,1\n2,a,bus", "a.csv:3: the label 'bus' is not a number"),
        ("a.ft", "__label__1 one", "fasttext data has no groups"),
    ],
)
def test_bad_candidates(run, name, text, message):
    samples.write(name, [text])
    assert message in run(f"train {name} -o m --candidates").error


@pytest.mark.parametrize("options", ["--model svm", "--candidates", "--multilabel"])
def test_the_engine_needs_no_scikit_learn(start, options):
    process = start(f"train qids.svm -o m {options}", flags=["-X", "importtime"])
    assert b"sklearn" not in process.communicate()[1]
    assert process.returncode == 0
