"""What the fork server imports once, so that no command has to."""

import gc
import pkgutil
from importlib import import_module

import crawlarr

# A worker takes its name from its process id on import, so each must import the fleet itself.
LEFT_OUT = {"__main__", "fleet"}
IMPORTED_ON_USE = (
    "apprise dramatiq.brokers.redis encodings.idna publicsuffixlist rich.status tzlocal uvloop"
)

for name in ("launcher", *IMPORTED_ON_USE.split()):
    import_module(name)
for module in pkgutil.walk_packages(crawlarr.__path__, "crawlarr."):
    if LEFT_OUT.isdisjoint(module.name.split(".")):
        import_module(module.name)
gc.freeze()  # a collection in a child would copy every page
