"""Images in a size that providers take. One that a provider still refuses is left out, alone."""

import asyncio
import io
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from prompt_objects.core.conversation import (
    IMAGE_TYPES,
    CallResult,
    Image,
    ResultsTurn,
    Turn,
    UserTurn,
)
from prompt_objects.core.model import Model, ModelError, ModelReply, ModelRequest
from prompt_objects.core.text import digest
from prompt_objects.models import portable
from prompt_objects.models.wrapper import Wrapper

# Anthropic's limits are the lowest: 2,000 pixels once a request has over 20 images, and 5 MB as
# base64. Providers scale a larger image down themselves before their model sees it.
LONGEST_SIDE = 2000
_MOST_BYTES = 3_700_000
_TRIED_ALONE = 8
_ABOUT_IMAGES = re.compile(r"(\b|_)(image|vision|multimodal)", re.I)
_CANNOT_SEE = re.compile(
    r"not support|unsupported (input|content)|support image|only support", re.I
)

_Use = tuple[Turn, Image]


@dataclass
class _Fitted:
    """What is sent in place of one turn's images. It must not refer to the turn, its weak key."""

    scaled: dict[Image, Image] = field(default_factory=dict)
    blobs: dict[str, bytes] = field(default_factory=dict)
    refused: set[Image] = field(default_factory=set)
    copy: Turn | None = None


class FittedImages(Wrapper):
    """It remembers by turn, so a refusal in one thread hides nothing in another."""

    def __init__(self, inner: Model) -> None:
        super().__init__(inner)
        self._fitted: WeakKeyDictionary[Turn, _Fitted] = WeakKeyDictionary()

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        if not (pictured := [turn for turn in request.turns if turn.images]):
            return await self.inner.complete(request, on_text)
        for turn in pictured:
            if turn not in self._fitted:
                self._fitted[turn] = await asyncio.to_thread(_fit, turn, request.read_blob)
        try:
            return await self.inner.complete(self._sendable(request, pictured, ()), on_text)
        except ModelError as error:
            if not _is_about_images(error):
                raise
            refusal = error
        # Few providers say which image it was. A refused request costs nothing, so we try.
        sent = [(t, i) for t in pictured for i in t.images if i not in self._fitted[t].refused]
        for suspects in _suspects(sent[::-1], bool(_CANNOT_SEE.search(refusal.detail))):
            try:
                without = self._sendable(request, pictured, suspects)
                reply = await self.inner.complete(without, on_text)
            except ModelError as error:
                if not _is_about_images(error):
                    raise
                continue
            for turn, image in suspects:
                fitted = self._fitted[turn]
                fitted.refused.add(image)
                fitted.copy = _copy(turn, fitted, fitted.refused)
            return reply
        raise refusal

    def _sendable(
        self, request: ModelRequest, pictured: Sequence[Turn], without: Collection[_Use]
    ) -> ModelRequest:
        copies: dict[Turn, Turn] = {}
        blobs: dict[str, bytes] = {}
        for turn in pictured:
            fitted, left_out = self._fitted[turn], {i for t, i in without if t is turn}
            copy = _copy(turn, fitted, fitted.refused | left_out) if left_out else fitted.copy
            copies[turn] = copy or turn
            blobs |= fitted.blobs
        return replace(
            request,
            turns=[copies.get(turn, turn) for turn in request.turns],
            read_blob=lambda blob: blobs.get(blob) or request.read_blob(blob),
        )


def _is_about_images(error: ModelError) -> bool:
    is_transient = error.code in ("auth", "rate_limit")
    return not is_transient and bool(_ABOUT_IMAGES.search(error.detail))


def _suspects(newest_first: Sequence[_Use], cannot_see: bool) -> Iterator[Sequence[_Use]]:
    """Each of the newest alone, then ever more of them together."""
    total = len(newest_first)
    if not cannot_see and total > 1:
        yield from ([each] for each in newest_first[:_TRIED_ALONE])
        yield from (newest_first[: 2**power] for power in range(1, (total - 1).bit_length()))
    if total:
        yield newest_first


def _fit(turn: Turn, read_blob: Callable[[str], bytes]) -> _Fitted:
    fitted = _Fitted()
    for image in turn.images:
        if image.media_type in IMAGE_TYPES and (changed := _scaled(image, read_blob(image.blob))):
            data, media_type = changed
            fitted.scaled[image] = Image(media_type=media_type, blob=digest(data), name=image.name)
            fitted.blobs[digest(data)] = data
    fitted.copy = _copy(turn, fitted, ()) if fitted.scaled else None
    return fitted


def _scaled(image: Image, data: bytes) -> tuple[bytes, str] | None:
    """None for one that is fine as it is, or that only the provider can judge."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    # Past twice the size at which Pillow warns, it raises, and we leave the image to the provider.
    warnings.filterwarnings("ignore", category=Pillow.DecompressionBombWarning)
    try:
        opened = Pillow.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
        is_small = max(opened.size) <= LONGEST_SIDE and len(data) <= _MOST_BYTES
        if is_small and opened.get_format_mimetype() == image.media_type:
            return None
        opened.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        upright = ImageOps.exif_transpose(opened)
        if opened.format != "JPEG":
            upright.save(lossless := io.BytesIO(), "PNG")
            if lossless.tell() <= _MOST_BYTES:
                return lossless.getvalue(), "image/png"
        upright.convert("RGB").save(lossy := io.BytesIO(), "JPEG", quality=85)
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        return None
    return lossy.getvalue(), "image/jpeg"


def _copy(turn: Turn, fitted: _Fitted, left_out: Collection[Image]) -> Turn:
    def content(said: UserTurn | CallResult) -> tuple[str, tuple[Image, ...]]:
        notes = "".join(portable.unseen(each) for each in said.images if each in left_out)
        kept = (fitted.scaled.get(each, each) for each in said.images if each not in left_out)
        return said.text + notes, tuple(kept)

    if isinstance(turn, UserTurn):
        return UserTurn(*content(turn))
    assert isinstance(turn, ResultsTurn)
    pairs = ((each, content(each)) for each in turn.results)
    return ResultsTurn(tuple(replace(r, text=text, images=images) for r, (text, images) in pairs))
