import pytest

from benchmarks import reading
from benchmarks.measure import CAN_MEASURE_MEMORY


@pytest.mark.skipif(not CAN_MEASURE_MEMORY, reason="needs Linux")
def test_both_libraries_read_and_write_a_shape_and_a_file(tmp_path, capsys):
    (path := tmp_path / "tiny.svm").write_text("1 1:0.5\n-1 2:3\n")
    for data in "small", str(path):
        assert reading.main([data]) == 0
        out = capsys.readouterr().out
        assert out.count("scikit-learn") == out.count("n_jobs=1 ") == 2
