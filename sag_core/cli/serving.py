"""Commands that keep running: the dashboard and the worker."""

import argparse
import os
import sys
from pathlib import Path

import typer

from sag_core.api.messages import print_notes

commands = typer.Typer()


@commands.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def app(context: typer.Context) -> None:
    """Open the dashboard. Options go to Streamlit."""
    import runpy

    from sag_core.config import read_config
    from sag_core.hosting.access import check_exposure

    config = read_config()
    check_exposure(config, "localhost")
    # These override config.toml, unless the operator has set them. Options override both.
    if config.mode != "local":
        os.environ.setdefault("STREAMLIT_SERVER_ALLOWED_HOSTS", "*")
    if config.mode == "demo" or (config.mode == "team" and _has_certificate(context.args)):
        os.environ.setdefault("STREAMLIT_SERVER_ADDRESS", "0.0.0.0")
    package = Path(__file__).parents[1]
    # A wheel carries the dashboard inside the package; a checkout has it beside it.
    folder = package / "dashboard" if (package / "dashboard").is_dir() else package.parent
    sys.argv = ["streamlit", "run", str(folder / "app.py"), *context.args]
    runpy.run_module("streamlit", run_name="__main__")


def _has_certificate(options: list[str]) -> bool:
    """Return whether Streamlit is given a certificate, by an option or its variable."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    in_environment = os.environ.get("STREAMLIT_SERVER_SSL_CERT_FILE")
    parser.add_argument("--server.sslCertFile", dest="file", default=in_environment)
    return bool(parser.parse_known_args(options)[0].file)


@commands.command()
def worker() -> None:
    """Do queued jobs, until stopped."""
    import signal
    import threading

    from sag_core.jobs.worker import serve
    from sag_core.store.workspace import open_workspace

    stopping = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopping.set())
    home = open_workspace().home
    print_notes(f"Waiting for jobs in {home}.")
    serve(home, stopping)
