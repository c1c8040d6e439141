"""A prediction service that picks up a new model file without dropping a request.

    MODEL=spam.fmx uvicorn examples.service:app --workers 2
    curl localhost:8000/predict --json '{"indices": [3, 17], "values": [1.0, 0.5]}'
    curl localhost:8000/predict --json '{"input": "win a prize"}'  # if it was trained on texts

To deploy, `model.save("spam.fmx")`, or rename a finished copy to that name.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

import fastmaxent as fm

PATH = os.environ.get("MODEL", "model.fmx")
POLL_SECONDS = float(os.environ.get("POLL_SECONDS", "1"))
log = logging.getLogger("uvicorn.error")


class Row(BaseModel):
    indices: list[int]
    values: list[float]


class Raw(BaseModel):
    input: str | dict[str, Any] | list[str]


def stamp() -> tuple[int, int, int]:
    status = os.stat(PATH)
    return status.st_ino, status.st_ctime_ns, status.st_size


def answer(model: fm.Model, row: Row | Raw) -> JSONResponse:
    if isinstance(row, Row) != (model.features is None):
        raise ValueError(f"This model takes {'input' if model.features else 'indices and values'}.")
    x = (row.indices, row.values) if isinstance(row, Row) else row.input
    body = {
        "label": model.predict_one(x),
        "classes": model.classes.tolist(),
        "probabilities": model.predict_proba_one(x).tolist(),
        "worker": os.getpid(),
    }
    return JSONResponse(jsonable_encoder(body))


def verified_model() -> fm.Model:
    model = fm.load(PATH, mmap=True)  # the workers share one copy
    model.verify()
    # This fails if JSON cannot hold the labels.
    answer(replace(model, features=None), Row(indices=[], values=[]))
    return model


async def watch(seen: tuple[int, int, int]) -> None:
    while True:
        await asyncio.sleep(POLL_SECONDS)
        try:
            if (latest := stamp()) != seen:
                app.state.model = await asyncio.to_thread(verified_model)
                seen = latest
        except ValueError as error:  # the file is at fault, so wait for another
            seen = latest
            log.error("Keeping the current model. %s", error)
        except Exception:
            log.exception("Keeping the current model, and trying again.")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    seen, app.state.model = stamp(), verified_model()
    watcher = asyncio.create_task(watch(seen))
    yield
    watcher.cancel()


app = FastAPI(lifespan=lifespan)


@app.exception_handler(RequestValidationError)
async def refuse(request: Request, error: RequestValidationError) -> JSONResponse:
    # FastAPI's own reply echoes the input, which fails on NaN.
    reasons = [f"{fault['loc']}: {fault['msg']}" for fault in error.errors()]
    return JSONResponse({"detail": "; ".join(reasons)}, 422)


@app.post("/predict")
async def predict(row: Row | Raw) -> JSONResponse:  # async: a thread would cost more than the work
    try:
        return answer(app.state.model, row)
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
