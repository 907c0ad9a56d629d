"""Where a person has put each object on the Floor."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, insert, select

from prompt_objects.journal.db.schema import stations

_Offset = Annotated[float, Field(ge=-1e7, le=1e7)]
_Length = Annotated[float, Field(gt=0, le=1e5)]


class Box(BaseModel, frozen=True):
    x: _Offset
    y: _Offset
    width: _Length
    height: _Length


class Layout(BaseModel, frozen=True):
    stations: dict[str, Box]


def read_layout(connection: Connection) -> Layout:
    rows = connection.execute(select(stations)).mappings()
    return Layout(stations={row["po_name"]: Box.model_validate(dict(row)) for row in rows})


def move_stations(connection: Connection, boxes: Mapping[str, Box | None]) -> Layout:
    """None forgets an object's place. The others stay where they are."""
    for po_name, box in boxes.items():
        connection.execute(delete(stations).filter_by(po_name=po_name))
        if box:
            connection.execute(insert(stations).values(po_name=po_name, **dict(box)))
    return read_layout(connection)
