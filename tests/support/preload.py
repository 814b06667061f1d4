"""What the fork server imports once, so that no command has to."""

import gc
import pkgutil
from importlib import import_module

import crawlarr

IMPORTED_ON_USE = (
    "apprise cssselect rapidfuzz.distance "
    "dramatiq.brokers.redis encodings.idna publicsuffixlist rich.status tzlocal uvloop"
)

for name in ("launcher", *IMPORTED_ON_USE.split()):
    import_module(name)
for module in pkgutil.walk_packages(crawlarr.__path__, "crawlarr."):
    if module.name != "crawlarr.__main__":
        import_module(module.name)
gc.freeze()  # a collection in a child would copy every page
