"""opbook's Jupyter server extension. jupyter/opbook.json turns it on."""

from jupyter_server.serverapp import ServerApp

from opbook.devices import languages
from opgrader.student.workbook.validate import take_over_the_button


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    take_over_the_button(server)
    # For jupyter/labextension, which highlights the cells that begin with these.
    server.web_app.settings.setdefault("page_config_data", {})["opbookMagics"] = list(languages())
