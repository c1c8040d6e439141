"""examples/service.py, under uvicorn with two workers, while its model file is replaced."""

import asyncio
import importlib
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastmaxent as fm
from tests.model.cases import make, pair, rows

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi")
pytest.importorskip("uvicorn")

MODELS = [make(seed=seed, classes=np.array(["a", "b", "c"]))[0] for seed in range(3)]
X = rows(8) / 5
PATIENCE = 60  # seconds


@pytest.fixture
def client(path):
    MODELS[0].save(path)
    with socket.create_server(("127.0.0.1", 0)) as listener, open(f"{path}.log", "w") as log:
        command = f"-m uvicorn examples.service:app --workers 2 --fd {listener.fileno()}"
        server = subprocess.Popen(
            [sys.executable, *command.split(), "--no-access-log"],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"MODEL": str(path), "POLL_SECONDS": "0.02"},
            pass_fds=[listener.fileno()],
            stderr=log,
        )
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}",
                limits=httpx.Limits(max_keepalive_connections=0),  # so that both workers answer
                headers={"Connection": "close"},
                timeout=PATIENCE,
                trust_env=False,
            ) as client:
                yield client
        finally:
            server.terminate()
            server.wait(PATIENCE)


def ask(client, i):
    """The worker that answered, and the model whose batch prediction it gave."""
    indices, values = pair(X[i])
    response = client.post(
        "/predict", json={"indices": indices.tolist(), "values": values.tolist()}
    )
    answer = response.raise_for_status().json()
    (version,) = (
        version
        for version, model in enumerate(MODELS)
        if np.allclose(answer["probabilities"], model.predict_proba(X)[i], rtol=1e-10, atol=0)
    )
    assert answer["label"] == MODELS[version].predict(X)[i]
    return answer["worker"], version


def test_the_model_is_swapped_without_dropping_a_request(client, path):
    serving = {}

    def load_until(done, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        with ThreadPoolExecutor(4) as pool:
            while time.monotonic() < deadline:
                answers = pool.map(ask, [client] * len(X), range(len(X)))
                meanwhile()
                serving.update(answers)
                if done():
                    return
        pytest.fail(f"The workers serve {serving}.")

    load_until(lambda: list(serving.values()) == [0, 0])
    load_until(lambda: list(serving.values()) == [1, 1], lambda: MODELS[1].save(path))

    path.with_name("bad").write_bytes(path.read_bytes()[:-1] + b"?")
    path.with_name("bad").replace(path)
    load_until(lambda: Path(f"{path}.log").read_text().count("Keeping the current model") >= 2)
    assert list(serving.values()) == [1, 1]

    MODELS[2].save(path)
    load_until(lambda: list(serving.values()) == [2, 2])
    refusal = client.post("/predict", json={"indices": [300], "values": [1]})
    assert refusal.status_code == 422
    assert "names column 300" in refusal.json()["detail"]
    for body in '{"indices": [NaN], "values": [1]}', '{"indices": [1], "values": [NaN]}', "{":
        refusal = client.post(
            "/predict", content=body, headers={"Content-Type": "application/json"}
        )
        assert refusal.status_code == 422


@pytest.fixture
def service(path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    module = importlib.import_module("examples.service")
    monkeypatch.setattr(module, "PATH", str(path))
    monkeypatch.setattr(module, "POLL_SECONDS", 0.001)
    return module


@pytest.mark.parametrize(
    "labels", [np.array([1, 2], "M8[D]"), np.array([1, 2], "m8[ns]"), np.array([b"a", b"\xff"])]
)
def test_labels_that_cannot_be_sent_do_not_go_live(labels, service, path):
    make(2, classes=labels)[0].save(path)
    with pytest.raises(ValueError, match=r"not iterable|utf-8"):
        service.verified_model()


def test_the_watcher_tries_again_after_a_passing_fault(service, path, monkeypatch, caplog):
    MODELS[0].save(path)
    faults, load = [OSError("busy"), RuntimeError("odd")], service.verified_model

    def flaky():
        if faults:
            raise faults.pop()
        return load()

    async def swap():
        service.app.state.model = None
        watcher = asyncio.create_task(service.watch((0, 0, 0)))
        while service.app.state.model is None and not watcher.done():
            await asyncio.sleep(0.001)
        watcher.cancel()

    monkeypatch.setattr(service, "verified_model", flaky)
    asyncio.run(asyncio.wait_for(swap(), PATIENCE))
    assert service.app.state.model is not None
    assert caplog.text.count("trying again") == 2


def test_raw_input_goes_to_a_model_with_features(path, monkeypatch):
    from examples import service

    model = fm.LogisticRegression().fit(["win a prize", "see you"], ["spam", "ham"]).model_
    model.save(path)
    monkeypatch.setattr(service, "PATH", path)
    served = service.verified_model()
    assert b'"label":"spam"' in service.answer(served, service.Raw(input="Prize!")).body
    with pytest.raises(ValueError, match="takes input"):
        service.answer(served, service.Row(indices=[0], values=[1]))
