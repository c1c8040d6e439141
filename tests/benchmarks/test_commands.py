import warnings

import numpy as np
import pytest

import fastmaxent as fm
from benchmarks import bench_fit, defaults, hardware, scale
from benchmarks.measure import CAN_MEASURE_MEMORY
from fastmaxent.core import kernels


def test_defaults_converge_and_skip_multi_label_data(tmp_path, capsys):
    np.savez(tmp_path / "tags.npz", X=np.eye(3), y=np.eye(3))
    assert defaults.main(["small", "counts", str(tmp_path / "tags.npz"), "--fraction", "0.01"]) == 0
    out = capsys.readouterr().out
    assert (out.count("l1_ratio="), out.count("skipped")) == (6, 1)


def test_defaults_fail_on_a_warning(monkeypatch, capsys):
    fit = fm.LogisticRegression.fit

    def fit_and_warn(*arguments):
        warnings.warn("not converged", stacklevel=1)
        return fit(*arguments)

    monkeypatch.setattr(fm.LogisticRegression, "fit", fit_and_warn)
    assert defaults.main(["small"]) == 1
    assert "not converged" in capsys.readouterr().out


def test_hardware_reports_gains_and_bandwidth(capsys):
    hardware.main(["small", "--read-mb", "8"])
    out = capsys.readouterr().out
    assert out.count("n_jobs=1 to 2") == out.count(f"baseline to {kernels.AVAILABLE[-1]}") == 2
    assert out.count("of the read bandwidth") == 4


def test_scale_data_are_compact():
    X, y = scale.generate(0.003)
    assert (X.shape, X.nnz, len(y)) == ((30_000, 60_000), 900_000, 30_000)
    assert (X.dtype, X.indices.dtype, X.has_canonical_format) == (np.float32, np.int32, True)


@pytest.mark.skipif(not CAN_MEASURE_MEMORY, reason="needs Linux")
def test_scale_fits_both_penalties_at_both_sizes(capsys):
    scale.main(["--fraction", "0.0005"])
    out = capsys.readouterr().out
    assert out.count("l1_ratio=") == out.count("above the matrix") == 4
    assert "WARNING" not in out


def test_asv_suite_fits_and_predicts_every_kind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit, predict = bench_fit.Fit(), bench_fit.Predict()
    fit.fraction = 0.002
    fit.setup_cache()
    for kind in bench_fit.KINDS:
        fit.setup(kind)
        fit.peakmem_fit(kind)
        predict.setup(kind)
        predict.peakmem_predict_proba(kind)
        assert fit.fitted.gap_ <= 1e-4
        assert np.array_equal(predict.probabilities, fit.fitted.predict_proba(fit.X))
