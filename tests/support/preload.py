"""What the fork server imports once, so that no command has to."""

import gc
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

import crawlarr
from crawlarr.reports import templating

IMPORTED_ON_USE = (
    "apprise cssselect rapidfuzz.distance "
    "dramatiq.brokers.redis encodings.idna publicsuffixlist rich.status tzlocal uvloop"
)

for name in ("launcher", *IMPORTED_ON_USE.split()):
    import_module(name)
for module in pkgutil.walk_packages(crawlarr.__path__, "crawlarr."):
    if module.name != "crawlarr.__main__":
        import_module(module.name)

# Compiling these is most of a small site's run.
for template in Path(templating.__file__).parent.glob("html/*.j2"):
    templating.environment().get_template(template.name)
for name, module in list(sys.modules.items()):
    for value in vars(module).values() if name.startswith("crawlarr.") else ():
        if isinstance(value, type(BaseModel)) and value.__module__ == name:
            value.model_rebuild()
gc.freeze()  # a collection in a child would copy every page
