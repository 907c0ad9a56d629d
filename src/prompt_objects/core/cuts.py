"""Showing a model a part of a result, with a way to read on."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from prompt_objects.core.conversation import CallResult, ResultsTurn

_IMAGE_ID = re.compile(r".+/image\d+")
_IMAGE_NOTE = '\n[An image is left out. See it with read_result(call_id="{}").]'
DROPPED = "[This old result was dropped to save room."
_CUT_NOTE = re.compile(
    r'\n\[Cut at \d+ of (\d{1,12}) characters\. Read on with read_result\(call_id="\S+", '
    r"offset=\d+\)\.(?:\]| The end follows\.\]\n)"
)


def cut_text(text: str, limit: int, call_id: str, whole: int, tail: str = "") -> str:
    """The start of `text`, and with a `tail` also the end of that, in equal shares of `limit`."""
    if tail:
        return _with_note(text[: limit - limit // 2], call_id, whole, tail[-max(limit // 2, 1) :])
    return _with_note(text[:limit], call_id, whole, "")


def _with_note(head: str, call_id: str, whole: int, tail: str) -> str:
    note = (
        f"Cut at {len(head)} of {whole} characters. Read on with "
        f'read_result(call_id="{call_id}", offset={len(head)}).'
    )
    return f"{head}\n[{note} The end follows.]\n{tail}" if tail else f"{head}\n[{note}]"


def around_note(text: str) -> tuple[str, str, str, int]:
    """A result's head, our note on its cut if it has one, its tail, and its length before that."""
    notes = _CUT_NOTE.finditer(text)
    # A result may quote other notes. Ours comes last of those that give their own position.
    if ours := [each for each in notes if each[0].startswith(f"\n[Cut at {each.start()} ")]:
        note = ours[-1]
        return text[: note.start()], note[0], text[note.end() :], int(note[1])
    return text, "", "", len(text)


def cut_again(shown: str, call_id: str, whole: str) -> str | None:
    """A result cut as `shown` is, from a `whole` that has changed. None if it was not cut."""
    head, note, tail, _ = around_note(shown)
    if note and len(whole) > len(head) + len(tail):
        return _with_note(whole[: len(head)], call_id, len(whole), whole[len(whole) - len(tail) :])
    return whole if note else None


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
        body, tail, whole, image_notes = _taken_apart(result)
        text = result.text.removesuffix(image_notes)
        if len(shorter := cut_text(body, characters, result.call_id, whole, tail)) < len(text):
            text = shorter
            if len(body) == whole:
                left_out[result.call_id] = body
        for number, image in enumerate(result.images[images:], images + 1):
            left_out[image_id := f"{result.call_id}/image{number}"] = image.model_dump_json()
            text += _IMAGE_NOTE.format(image_id)
        results.append(replace(result, text=text + image_notes, images=result.images[:images]))
        images -= len(results[-1].images)
    return CutResults(ResultsTurn(tuple(results)), left_out)


def drop_results(turn: ResultsTurn, call_ids: Collection[str]) -> ResultsTurn:
    """With a note in place of each of these results. The same turn if it has none of them."""
    if not any(each.call_id in call_ids for each in turn.results):
        return turn
    results = (dropped(each)[0] if each.call_id in call_ids else each for each in turn.results)
    return ResultsTurn(tuple(results))


def dropped(result: CallResult) -> tuple[CallResult, dict[str, str]]:
    """The note for a result, and what `read_result` must now be able to give."""
    cut = cut_results(ResultsTurn((result,)), len(result.text), 0)
    text, _, _, image_notes = _taken_apart(cut.turn.results[0])
    note = f'{DROPPED} See it with read_result(call_id="{result.call_id}").]{image_notes}'
    return replace(result, text=note, images=()), cut.left_out | {result.call_id: text}


def _taken_apart(result: CallResult) -> tuple[str, str, int, str]:
    """The text before and after our note, the whole result's length, and the notes on images."""
    text, call_id = result.text, result.call_id
    # Only a note that names this very call is ours. A result may quote any other.
    image_note = text.find(_IMAGE_NOTE.format(f"{call_id}/image").removesuffix('").]'))
    text, image_notes = (text, "") if image_note < 0 else (text[:image_note], text[image_note:])
    head, note, tail, whole = around_note(text)
    if note and text == _with_note(head, call_id, whole, tail):
        return head, tail, whole, image_notes
    return text, "", len(text), image_notes
