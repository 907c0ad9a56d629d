"""Showing a model the beginning of a result, with a way to read on."""

import re
from dataclasses import dataclass, replace

from prompt_objects.core.conversation import CallResult, ResultsTurn

_IMAGE_ID = re.compile(r".+/image\d+")
_IMAGE_NOTE = '\n[An image is left out. See it with read_result(call_id="{}").]'
_WHOLE = re.compile(r"\d+ of (\d{1,12}) ")


def cut_text(text: str, limit: int, call_id: str, whole: int) -> str:
    return (
        f"{text[:limit]}\n[Cut at {limit} of {whole} characters. Read on with "
        f'read_result(call_id="{call_id}", offset={limit}).]'
    )


def is_image_id(call_id: str) -> bool:
    """What is stored under such an id is an `Image`, as JSON."""
    return bool(_IMAGE_ID.fullmatch(call_id))


@dataclass
class CutResults:
    """`left_out` is what `read_result` must now be able to give, by the id that it takes."""

    turn: ResultsTurn
    left_out: dict[str, str]


def cut_results(turn: ResultsTurn, characters: int, images: int) -> CutResults:
    """At most `characters` of each result, and the first `images`. Any may be cut already."""
    results, left_out = [], {}
    for result in turn.results:
        body, whole, image_notes = _taken_apart(result)
        text = result.text.removesuffix(image_notes)
        if len(shorter := cut_text(body, characters, result.call_id, whole)) < len(text):
            text = shorter
            if len(body) == whole:
                left_out[result.call_id] = body
        for number, image in enumerate(result.images[images:], images + 1):
            left_out[image_id := f"{result.call_id}/image{number}"] = image.model_dump_json()
            text += _IMAGE_NOTE.format(image_id)
        results.append(replace(result, text=text + image_notes, images=result.images[:images]))
        images -= len(results[-1].images)
    return CutResults(ResultsTurn(tuple(results)), left_out)


def _taken_apart(result: CallResult) -> tuple[str, int, str]:
    """The text without our notes, the length of the whole result, and the notes on images."""
    text, call_id = result.text, result.call_id
    # Only a note that names this very call is ours. A result may quote any other.
    image_note = text.find(_IMAGE_NOTE.format(f"{call_id}/image").removesuffix('").]'))
    text, image_notes = (text, "") if image_note < 0 else (text[:image_note], text[image_note:])
    body, _, note = text.rpartition("\n[Cut at ")
    if (whole := _WHOLE.match(note)) and text == cut_text(body, len(body), call_id, int(whole[1])):
        return body, int(whole[1]), image_notes
    return text, len(text), image_notes
