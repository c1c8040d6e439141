import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    return Figure((3, 3), dpi=50).subplots()
