"""Images that a provider would refuse."""

import io
import random

import pytest
from PIL import Image as Pillow

from prompt_objects.core.conversation import Image
from prompt_objects.testing import calls, fails, says

some = pytest.mark.parametrize("provider", ["anthropic", "compatible"])


def attach(chat, name, data, media_type="image/png"):
    chat.blobs[name] = data
    return Image(media_type=media_type, blob=name, name=name)


def encoded(picture, kind="PNG", **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def sent(server):
    return [image for message in server.requests[-1].messages for image in message.images]


@pytest.mark.sweep
def test_a_huge_image_is_scaled_down_and_a_small_one_is_not_touched(server, chat):
    server.script(calls("read_file", path="a"), says("Seen."))
    huge, small = encoded(Pillow.new("RGB", (9000, 450))), encoded(Pillow.new("P", (20, 20)))
    chat.say("Look", attach(chat, "small", small))
    chat.give("A", images=(attach(chat, "huge", huge),))
    assert sent(server)[0] == small
    assert Pillow.open(io.BytesIO(sent(server)[1])).size == (2000, 100)
    assert len(server.requests) == 2


@some
@pytest.mark.sweep
def test_a_heavy_image_is_compressed_and_a_photo_stays_upright(server, chat):
    server.script(says("Seen."))
    noise = Pillow.frombytes("RGB", (1300, 1300), random.Random(1).randbytes(3 * 1300**2))
    (turned := Pillow.Exif())[0x0112] = 6
    photo = encoded(Pillow.new("RGB", (4000, 1000)), "JPEG", exif=turned)
    chat.say("Look", attach(chat, "a", encoded(noise)), attach(chat, "b", photo, "image/jpeg"))
    assert len(sent(server)[0]) < 3_700_000
    assert Pillow.open(io.BytesIO(sent(server)[1])).size == (500, 2000)


@pytest.mark.parametrize("provider", ["anthropic"])
def test_an_image_goes_under_the_type_that_it_really_has(server, chat):
    server.script(says("Seen."))
    chat.say("Look", attach(chat, "misnamed.png", encoded(Pillow.new("RGB", (9, 9)), "JPEG")))
    assert server.requests[0].body["messages"][0]["content"][1]["source"]["media_type"] == (
        "image/jpeg"
    )


@some
@pytest.mark.parametrize("place", range(3))
def test_only_the_refused_image_is_left_out_and_only_in_its_thread(server, chat, place):
    def reply(seen):
        is_bad = any(b"bad" in message.images for message in seen.messages)
        return fails(400, "Could not process image") if is_bad else says("Seen.")

    server.respond(reply)
    earlier = attach(chat, "earlier", b"earlier")
    chat.say("Look", earlier)
    names = ["one", "two"]
    names.insert(place, "bad")
    chat.say("And these", *(attach(chat, name, name.encode()) for name in names))
    count = len(server.requests)
    chat.say("Again")
    assert (sent(server), len(server.requests)) == ([b"earlier", b"one", b"two"], count + 1)
    assert "cannot see the attached bad" in server.requests[-1].messages[2].text

    server.respond(lambda _: says("Seen."))
    chat.turns = []
    chat.say("In a new thread", earlier, attach(chat, "bad", b"bad"))
    assert sent(server) == [b"earlier", b"bad"]


@some
def test_an_error_that_only_mentions_images_hides_none(server, chat):
    server.script(*[fails(400, "The image service has a fault")] * 2, says("Seen."))
    chat.turns = []
    with pytest.raises(Exception, match="has a fault"):
        chat.say("Look", attach(chat, "fine", b"fine"))
    chat.step()
    assert sent(server) == [b"fine"]
