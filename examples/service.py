"""A prediction service that picks up a new model file without dropping a request.

    MODEL=spam.fmx uvicorn examples.service:app --workers 2
    curl localhost:8000/predict --json '{"indices": [3, 17], "values": [1.0, 0.5]}'

To deploy, `model.save("spam.fmx")`, or rename a finished copy to that name.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

import fastmaxent as fm

PATH = os.environ.get("MODEL", "model.fmx")
POLL_SECONDS = float(os.environ.get("POLL_SECONDS", "1"))
log = logging.getLogger("uvicorn.error")


class Row(BaseModel):
    indices: list[int]
    values: list[float]


def stamp() -> tuple[int, int, int]:
    status = os.stat(PATH)
    return status.st_ino, status.st_ctime_ns, status.st_size


def verified_model() -> fm.Model:
    model = fm.load(PATH, mmap=True)  # the workers share one copy
    fm.load(PATH)  # verifies every byte before it goes live
    return model


async def watch(seen: tuple[int, int, int]) -> None:
    while True:
        await asyncio.sleep(POLL_SECONDS)
        try:
            if (latest := stamp()) != seen:
                seen = latest
                app.state.model = await asyncio.to_thread(verified_model)
        except (OSError, fm.ModelFileError) as error:
            log.error("Keeping the current model. %s", error)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    seen, app.state.model = stamp(), verified_model()
    watcher = asyncio.create_task(watch(seen))
    yield
    watcher.cancel()


app = FastAPI(lifespan=lifespan)


@app.post("/predict")
async def predict(row: Row) -> dict[str, Any]:  # async: a thread would cost more than the work
    model, x = app.state.model, (row.indices, row.values)  # one model for the whole request
    try:
        label, probabilities = model.predict_one(x), model.predict_proba_one(x)
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
    return {
        "label": label,
        "classes": model.classes.tolist(),
        "probabilities": probabilities.tolist(),
        "worker": os.getpid(),
    }
