"""`env_data` for a page: saved only over what was seen, with exact numbers and any key."""

import pytest


@pytest.fixture
def entry(echo, workspace):
    def request(method, key="k", version=None, **body):
        query = workspace | {"named": key, "as_text": True}
        if version is not None:
            (body if method == "PUT" else query)["version"] = version
        return echo.http.request(method, "/api/env_data/", params=query, json=body or None)

    return request


def test_only_the_value_that_was_seen_is_replaced_or_deleted(entry, pool):
    adding = pool.map(lambda n: entry("PUT", version="", text=str(n)), range(8))
    [won] = [each.json() for each in adding if each.status_code != 409]
    assert "exists already" in entry("PUT", version="", text="9").json()["error"]
    # After a lost reply, the same request is no conflict with itself.
    assert entry("PUT", version="", text=won["text"]).json() == won

    assert entry("PUT", value="theirs").json().keys().isdisjoint({"version", "text"})
    for method, body in (("PUT", {"text": "mine"}), ("DELETE", {})):
        refused = entry(method, version=won["version"], **body)
        assert refused.status_code == 409 and "changed by human" in refused.json()["error"]
    now = entry("GET").json()
    assert now["value"] == "theirs"
    assert entry("DELETE", version=now["version"]).is_success
    assert "was deleted" in entry("PUT", version=now["version"], text="mine").json()["error"]


def test_no_number_is_rounded(entry):
    exact = "[\n  1234567890123456789012,\n  0.30000000000000004,\n  1.0\n]"
    entry("PUT", text=exact)
    assert entry("GET").json()["text"] == exact
    for text in ("0.12345678901234567890123", '{"hash": 4821e907}', "9" * 5000, "1e" + "9" * 30):
        assert "cannot be stored exactly" in entry("PUT", text=text).json()["error"]
    for text in ('{"jars": 3', "[NaN]"):
        assert "not valid JSON" in entry("PUT", text=text).json()["error"]
    for text in ("4821e907 is its hash", "NaN", ""):
        assert entry("PUT", text=text).json()["value"] == text
    assert entry("PUT", short_description="x").json()["error"] == "`value` is required."


def test_keys_that_a_path_cannot_hold(echo, entry, workspace):
    for key in ("..", ".", "a/../b"):
        assert entry("PUT", key, text=key).json()["key"] == key
    assert entry("DELETE", ".").is_success
    assert [each["key"] for each in echo.get("/env_data", **workspace)["entries"]] == [
        "..",
        "a/../b",
    ]
