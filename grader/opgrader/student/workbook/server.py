"""opbook's Jupyter server extension. jupyter/opbook.json turns it on."""

import os
import sysconfig

from jupyter_server.serverapp import ServerApp

from opbook.devices import languages
from opgrader.student.workbook.validate import take_over_the_button


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    take_over_the_button(server)
    _keep_the_path(server)
    # For jupyter/labextension, which highlights the cells that begin with these.
    server.web_app.settings.setdefault("page_config_data", {})["opbookMagics"] = list(languages())


def _keep_the_path(server: ServerApp) -> None:
    """With its output redirected, the server starts login shells, which reset PATH and so lose `opbook`."""
    terminals = server.web_app.settings.get("terminal_manager")
    is_on_path = os.environ.get("PATH", "").split(os.pathsep)[0] == sysconfig.get_path("scripts")
    if terminals and is_on_path and "shell_command" not in server.terminado_settings:
        terminals.shell_command = terminals.shell_command[:1]
