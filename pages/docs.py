from tokcore.ui import manual, shell, widgets
from tokcore.version import VERSION

shell.enter()
widgets.heading("Docs", f"The manual of tokcore {VERSION}.")
manual.show()
