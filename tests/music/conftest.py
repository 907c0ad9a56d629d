import pytest
from support.band import perform, udp_socket


@pytest.fixture
def sockets(model, monkeypatch):
    """Stand where Sonic Pi's two ports would be, so that no test reaches a real one."""
    model.respond(perform)
    with udp_socket() as server, udp_socket() as cues:
        for name, each in (("SONIC_PI_PORT", server), ("SONIC_PI_CUE_PORT", cues)):
            monkeypatch.setenv(name, str(each.getsockname()[1]))
            each.settimeout(60)
        yield server, cues
