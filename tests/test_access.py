import os
import runpy
import sys
import tomllib

import pytest
from conftest import ROOT

from sag_core.config import Config
from sag_core.errors import SagError
from sag_core.hosting.access import PasswordCheck, check_exposure, exposure_note


def test_the_local_mode_refuses_a_network_and_the_team_mode_needs_a_password():
    check_exposure(Config(), "localhost")
    check_exposure(Config(mode="team", password="long enough"), "0.0.0.0")
    for address in ("0.0.0.0", None):
        with pytest.raises(
            SagError, match=r"Set SAG_MODE=team and SAG_PASSWORD.* or SAG_MODE=demo"
        ):
            check_exposure(Config(), address)
    with pytest.raises(SagError, match="needs a SAG_PASSWORD"):
        check_exposure(Config(mode="team"), "localhost")


def test_wrong_passwords_lock_an_address_for_a_while():
    now = [0.0]
    check = PasswordCheck("合言葉 is this", lambda: now[0])
    for _ in range(5):
        with pytest.raises(SagError, match="not the password"):
            check.verify("guess", "guesser")
    with pytest.raises(SagError, match="Try again in 5 min"):
        check.verify("合言葉 is this", "guesser")
    check.verify("合言葉 is this", "researcher")
    now[0] = 301
    check.verify("合言葉 is this", "guesser")


def test_changing_address_does_not_buy_endless_guesses():
    check, refusals = PasswordCheck("the password"), []
    for address in range(60):
        with pytest.raises(SagError) as refusal:
            check.verify("guess", str(address))
        refusals.append("too many" in str(refusal.value))
    assert refusals == [False] * 50 + [True] * 10


def test_a_teams_password_is_not_taken_in_clear_on_an_address_that_nobody_named():
    team = Config(mode="team", password="long enough")
    with pytest.raises(SagError, match="unencrypted on every interface"):
        check_exposure(team, None)
    check_exposure(team, None, has_certificate=True)
    assert exposure_note(team, "localhost", has_certificate=False).startswith("Only this machine")
    assert "reach 10.1.2.3 unencrypted" in exposure_note(team, "10.1.2.3", has_certificate=False)
    assert exposure_note(team, "0.0.0.0", has_certificate=True) == ""


@pytest.mark.parametrize(
    ("mode", "options", "variables", "address"),
    [
        ("local", [], {}, None),
        ("local", ["--server.sslCertFile=c.pem"], {}, None),
        ("team", [], {}, None),
        ("team", ["--server.sslCertFile="], {}, None),
        ("team", ["--server.port", "80", "--server.sslCertFile", "c.pem"], {}, "0.0.0.0"),
        ("team", ["--server.sslCertFile=c.pem"], {}, "0.0.0.0"),
        ("team", [], {"STREAMLIT_SERVER_SSL_CERT_FILE": "c.pem"}, "0.0.0.0"),
        ("team", ["--server.sslCertFile=c.pem"], {"STREAMLIT_SERVER_ADDRESS": "::1"}, "::1"),
        ("demo", [], {}, "0.0.0.0"),
    ],
)
def test_sag_app_opens_to_the_network_only_for_a_demo_or_a_team_with_a_certificate(
    sag, monkeypatch, mode, options, variables, address
):
    """With no address of its own, it has config.toml's."""
    environment = {"SAG_MODE": mode, "SAG_PASSWORD": "long enough", **variables}
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr(runpy, "run_module", lambda *_, **__: None)
    sag("app", *options)
    assert (os.environ.get("STREAMLIT_SERVER_ADDRESS"), sys.argv[3:]) == (address, options)
    settings = tomllib.loads((ROOT / ".streamlit/config.toml").read_text("utf-8"))
    assert settings["server"]["address"] == "localhost"
